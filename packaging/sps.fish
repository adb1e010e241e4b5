# Completes sps and sps-top in fish. $__sps_launcher_COMMAND is set for a command that runs a
# program, and lists its options that take a value.

# The words before the cursor, from the command's name on.
function __sps_words
    set -l words (commandline -opc)
    string join \n -- $words[2..]
end

function __sps_wants_command
    contains -- "$(__sps_words)" '' help
end

# Prints the program to run and its arguments so far. Fails unless the cursor has reached them.
function __sps_program
    set -l words (__sps_words)
    set -l valued __sps_launcher_(string escape --style=var -- "$words[1]")
    set -q $valued; or return 1
    set -e words[1]
    while string match -q -- '-*' "$words[1]"; and test $words[1] != --
        if contains -- $words[1] $$valued
            set -q words[2]; or return 1
            set -e words[1]
        end
        set -e words[1]
    end
    set -q words[1]; or not string match -q -- '-*' "$(commandline -ct)"; or return 1
    test "$words[1]" = --; and set -e words[1]
    string escape -- $words
    return 0
end

function __sps_complete_program
    set -l line (__sps_program) "$(commandline -ct)"
    complete --do-complete "$line"
end

function __sps_in
    test "$(__sps_words | head -n 1)" = $argv[1]; and not __sps_program >/dev/null
end

function __sps_option
    complete -c sps -n "__sps_in $argv[1]" $argv[2..]
end

function __sps_tids
    path basename /proc/*/task/*
end

complete -c sps -e
complete -c sps -f
complete -c sps -n '__sps_program >/dev/null' -a '(__sps_complete_program)'
complete -c sps -n __sps_wants_command -l help -d 'list the commands'
complete -c sps -n __sps_wants_command -l version -d 'show the version'
# @TABLES@
