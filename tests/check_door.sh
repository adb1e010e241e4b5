#!/bin/sh
# Checks that sps reaches its target's system only through source/system/, so that a replay of a
# recording misses nothing. libsps/ and examples/ are not part of sps: they run in the target.
set -eu
cd "$(dirname "$0")/.."

status=0

# forbid PATTERN ADVICE EXEMPT_FILES FOLDER...
forbid() {
    pattern=$1 advice=$2 exempt=$3
    shift 3
    if grep -rnE --include='*.[ch]' "$pattern" "$@" | grep -vE "^(source/system/|($exempt):)"; then
        echo "$advice"
        status=1
    fi
}

set --
for folder in */; do
    case $folder in build* | tests/ | bench/ | libsps/ | examples/) continue ;; esac
    set -- "$@" "${folder%/}"
done

# base/file.c only recognises such a path.
forbid '"/proc/(%|")|process_vm_readv|PTRACE_PEEK(TEXT|DATA)' \
    'Only source/system/ may name the /proc of a process, or read its memory.' \
    'base/file.c' "$@"

# These read files of sps's own or of the user's, the kernel's symbols, or memory that is shared.
own_files='perf/data/(data_input|perf_cache|recorded_kernel).c|source/(watchdog|probes/probes|live/preload).c'
own_files="$own_files|record/calls/untraceable.c|record/markers/marker_reader.c"
calls='f?open(at)?|opendir|scandir|glob|[fl]?stat(at|x)?|f?access(at)?|readlink(at)?|realpath'
calls="$calls|file_read(_text)?|(file_image|elf_file)_open|file_open_regular"
forbid "(^|[^_[:alnum:].>])($calls)\\([^)]" \
    'Ask source/system/system.h for the files of the target.' \
    "$own_files" perf record runtime source

# These measure or pace the work of sps, or calibrate the CPU's counter. No sample depends on them.
own_work='record/mappings/module_table.c|record/names/namer.c|record/stacks/lookahead.c'
own_work="$own_work|record/markers/(marker_rescue|tick_clock).c"
forbid '^[^/]*\bclock_(now|read|gettime)\(' \
    'Ask source/system/system.h for a time that decides what is recorded.' \
    "$own_work" record runtime

exit $status
