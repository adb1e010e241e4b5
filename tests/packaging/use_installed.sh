#!/usr/bin/env bash
# Usage: use_installed.sh PREFIX PROGRAMS. Uses each part of an installed sps, in the working folder.
set -euxo pipefail
prefix=$1 programs=$2
PATH=$prefix/bin:$PATH

# shows PATTERN COMMAND...
shows() {
    "${@:2}" >output
    grep -E "$1" output || {
        cat output
        return 1
    }
}

gcc -O2 -g "$programs/inlined.c" -o inlined
sps record -- ./inlined
shows ' folded_b$' sps report --tree

gcc -O2 -g "$programs/phases.c" -o phases
shows first_phase sps-top --batch -n 2 --interval 300ms -- ./phases
