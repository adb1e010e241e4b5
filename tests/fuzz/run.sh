#!/bin/sh
# Usage: run.sh BUILD SECONDS TARGET
# Fuzzes one target. Its corpus is kept in BUILD, so that each run goes on from the last.
set -eu
corpus=$1/corpus/$3 findings=$1/findings/$3 log=$1/$3.log
mkdir -p "$corpus" "$findings"
longest=32768
[ "$3" != java_image ] || longest=524288 # its tables alone are larger
if FUZZ_TARGET=$3 DEBUGINFOD_URLS='' UBSAN_OPTIONS=print_stacktrace=1 "$1/tests/fuzz/fuzzer" \
    -max_total_time="$2" -rss_limit_mb=2048 -timeout=5 -max_len=$longest -len_control=100 \
    -artifact_prefix="$findings/" "$corpus" "$1/seeds/$3" >"$log" 2>&1 && grep -q '^Done' "$log"
then
    echo "$3: $(grep '^Done' "$log")"
else
    echo "$3: FAILED; once it is mended, keep its input in tests/fuzz/findings/$3/"
    grep -v '^#[0-9]' "$log" | tail -n 80
    exit 1
fi
