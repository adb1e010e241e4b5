#!/bin/sh
# Usage: syscall_names.sh HEADER CC...
# Prints an array initialiser for each system call that the kernel's HEADER numbers.
set -eu
header=$1
shift
echo "#include <$header>" | "$@" -E -dM -x c - |
    sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9][0-9]*\)$/[\2] = "\1",/p' | grep .
