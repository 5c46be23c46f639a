#compdef tfget
# Completion of tfget's commands, options and choices, and otherwise of files.
_tfget() {
  local -a offers
  offers=(${(f)"$(tfget __complete "${(@)words[2,CURRENT-1]}" "=$PREFIX" 2>/dev/null)"})
  if (( $#offers )); then
    offers=(${${offers%$'\t'}/$'\t'/:})
    _describe tfget offers
  else
    _files
  fi
}
if [[ $funcstack[1] == _tfget ]]; then _tfget; else compdef _tfget tfget; fi
