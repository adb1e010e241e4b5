#compdef sps sps-top

# Sets $table to a command's arguments, or to the commands.
_sps_look_up() {
    case $1 in
    # @TABLES@
    esac
}

# _pids offers only the processes of this terminal.
_sps_pids() {
    local -a ids
    local id name
    ps -e -o pid= -o comm= | while read -r id name; do ids+=("$id:$name"); done
    _describe -t processes process ids "$@"
}

_sps_tids() {
    local -a ids=(/proc/<->/task/<->(N:t))
    compadd "$@" -a ids
}

_sps() {
    local -a table
    if [[ $service == sps-top ]]; then
        _sps_look_up top
    elif ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
        table=('--help[list the commands]' '--version[show the version]')
    elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then
        _sps_look_up commands
        _describe command table
        return
    else
        shift words
        ((CURRENT--))
        _sps_look_up $words[1]
    fi
    _arguments -s -S : $table
}

_sps "$@"
