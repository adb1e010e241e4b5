#!/bin/sh
# Usage: syscall_names.sh HEADER CC...
# Prints an array initialiser for each system call that the kernel's HEADER numbers.
set -eu
header=$1
shift
{
    echo "#include <$header>"
    # Some numbers are themselves macros, and two of the macros are no calls.
    echo "#include <$header>" | "$@" -E -dM -x c - | grep -v '__NR_syscalls\|__NR_arch_specific' |
        sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p'
} | "$@" -E -P -x c - | grep '^\['
