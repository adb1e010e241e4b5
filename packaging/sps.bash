# Completes sps and sps-top in bash, with the bash-completion package.
# shellcheck shell=bash

# Sets $offer for "commands", "COMMAND options", "COMMAND operands" or "COMMAND OPTION".
# Fails for an option that takes no value.
_sps_look_up() {
    case $1 in
    # @TABLES@
    *) return 1 ;;
    esac
}

_sps_reply() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

# _sps_ids PATH...: completes the last id of a list.
_sps_ids() {
    local earlier=${cur%"${cur##*,}"}
    cur=${cur##*,}
    _sps_reply -P "$earlier" -W "${*##*/}"
}

_sps_offer() {
    case $offer in
    words*) _sps_reply -W "${offer#words }" ;;
    files) _filedir ;;
    folders) _filedir -d ;;
    pids) _sps_ids /proc/[0-9]* ;;
    tids) _sps_ids /proc/[0-9]*/task/[0-9]* ;;
    esac
}

# Sets $start to the place in COMP_WORDS of the program to run, if the cursor has reached it.
_sps_find_program() {
    local offer
    for ((start = first; start < COMP_CWORD; start++)); do
        case ${COMP_WORDS[start]} in
        --)
            ((++start))
            return 0
            ;;
        -*)
            _sps_look_up "$command ${COMP_WORDS[start]}" || continue
            ((++start))
            # Bash makes words of the = and the : in --push=http://host:4040.
            [[ ${COMP_WORDS[start]} != = ]] || ((++start))
            while [[ ${COMP_WORDS[start + 1]-} == [=:] ]]; do ((start += 2)); done
            ;;
        *) return 0 ;;
        esac
    done
    ((start == COMP_CWORD)) && [[ $cur != -* ]]
}

_sps() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split command=top first=1 offer='' start
    _init_completion -s || return
    if [[ ${1##*/} != sps-top ]]; then
        command=${words[1]} first=2
    fi

    if ((cword < first)) && [[ $cur == -* ]]; then
        offer='words --help --version'
    elif ((cword < first)) || [[ $command == help ]]; then
        _sps_look_up commands
    elif _sps_look_up "$command operands" && [[ $offer == program ]] && _sps_find_program; then
        _command_offset "$start"
        return
    elif [[ $prev == -* ]] && _sps_look_up "$command $prev"; then
        :
    elif [[ $cur == -* ]]; then
        _sps_look_up "$command options"
    fi
    _sps_offer
}

complete -F _sps sps sps-top
