# shellcheck shell=bash
# Completion of tfget's commands, options and choices. Where it offers none, bash offers files.
_tfget() {
  local word typed=() start=${COMP_WORDS[COMP_CWORD]}
  # bash cuts --device=gpu in three.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [ "$word" = = ] || typed+=("$word")
  done
  mapfile -t COMPREPLY < <(tfget __complete "${typed[@]}" "=${start#=}" 2>/dev/null | cut -f 1)
}
complete -o default -F _tfget tfget
