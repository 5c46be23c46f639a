# Completion of tfget's commands, options and choices, and otherwise of files.
function __tfget_complete
    set -l typed (commandline --current-process --tokenize --cut-at-cursor)
    set -l start (commandline --current-token --cut-at-cursor)
    tfget __complete $typed[2..] "=$start" 2>/dev/null | string match --regex '.+'
    or __fish_complete_path "$start"
end
complete --command tfget --no-files --arguments '(__tfget_complete)'
