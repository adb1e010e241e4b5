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
shows ' folded_a > folded_b > burn$' sps report --tree

gcc -O2 -g "$programs/phases.c" -o phases
shows first_phase sps-top --batch -n 2 --interval 300ms -- ./phases

sps export -o profile.html
shows 'Content-Security-Policy' cat profile.html

gcc -O2 -g -finstrument-functions "$programs/phases.c" -o traced
sps trace -o trace.sps -- ./traced 7 || (($? == 3)) # the status that it always exits with
shows ';first_phase 7$' sps report --folded --calls trace.sps

gcc -O2 -g -pthread -I "$prefix/include" "$programs/heap.c" -o heap
sps record --heap-interval 1 -o heap.sps -- ./heap leak
shows ';leak 2000000$' sps report --folded --measure live heap.sps

cat >user.c <<'END'
#include <sps.h>

static void work(void *data)
{
    SPS_LABEL("in the label");
    SPS_SPAN("in the span");
    for (int i = 0; i < 100000; i++)
        ++*(volatile long *)data;
}

int main(void)
{
    long count = 0;
    return sps_sample_until(997, 50, work, &count) || sps_save("own.sps");
}
END
# A package that was only unpacked is not under the prefix that it names.
flags() {
    pkg-config --define-variable=prefix="$prefix" "$@" "$(find "$prefix/lib" -name sps.pc)"
}
read -ra shared < <(flags --cflags --libs)
read -ra static < <(flags --cflags --libs --static)
gcc -O2 user.c "${shared[@]}" -Wl,-rpath,"$(flags --variable=libdir)" -o shared
gcc -O2 -static user.c "${static[@]}" -o static
for user in shared static; do
    rm -f own.sps
    "./$user"
    shows ';in the label [0-9]+$' sps report --folded own.sps
    shows 'in the span' sps report --markers own.sps
done

test -s "$prefix/share/doc/sps/examples/sps-push@.service"
