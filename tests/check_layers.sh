#!/bin/sh
# Checks who includes whom. A top-level folder includes only itself, base/ and the folders in its
# row. There is no cycle between folders at any depth, nor between files; x.c and x.h count as one.
set -eu
cd "$(dirname "$0")/.."

layers='
packaging cli
cli     pgo session record report tui perf source unwind symbols profile ring lul module libsps
session record report tui perf source profile libsps
record  runtime source unwind symbols module profile libsps
runtime source unwind symbols module profile libsps
pgo     symbols unwind module profile
report  profile
tui     profile
perf    source ring
source  libsps
unwind  lul module
symbols module
profile
ring
lul
module
base
libsps
examples libsps
'
most_files=36

status=0
fail() {
    echo "$1"
    status=1
}

folders=$(find . -name '*.[ch]' -printf '%P\n' | cut -d/ -f1 | sort -u |
    grep -vE '^(build.*|tests|bench)$')

# A line "FILE HEADER" for each #include of the project's own headers.
includes=$(echo "$folders" | xargs grep -rE --include='*.[ch]' '^\s*#\s*include\s*".*\.[ch]"' |
    sed -E 's/:[^"]*"([^"]*)".*/ \1/')

for folder in $folders; do
    row=$(echo "$layers" | grep -E "^$folder( |\$)") || fail "$folder/ has no row in $0"
    allowed=$(echo "base $row" | tr -s ' ' '|')
    if echo "$includes" | grep "^$folder/" | grep -vE " ($allowed)/[^.]"; then
        fail "$folder/ may include only: $allowed"
    fi
done

echo "$includes" | sed -E 's,/[^/ ]*( |$),\1,g' | tsort >/dev/null ||
    fail "these folders include each other"
echo "$includes" | sed -E 's,\.[ch]( |$),\1,g' | tsort >/dev/null ||
    fail "these files include each other"

crowded=$(echo "$folders" | xargs -I{} find {} -name '*.[ch]' -printf '%h\n' | sort | uniq -c |
    awk -v most=$most_files '$1 > most { print $2 }')
[ -z "$crowded" ] || fail "more than $most_files files side by side in: $crowded"
exit $status
