#!/bin/sh
# Checks that each folder includes only its own headers, base/, and the folders in its row.
set -eu
cd "$(dirname "$0")/.."

layers='
packaging cli
cli     push session record report tui perf source unwind symbols profile ring lul module libsps
session record perf source profile libsps probes
record  source unwind symbols module profile libsps probes
probes  libsps
push    report profile
report  profile
tui     profile
perf    source ring
source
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

status=0
for folder in */; do
    folder=${folder%/}
    case $folder in build* | tests | bench | docs) continue ;; esac
    [ -n "$(find "$folder" -name '*.[ch]')" ] || continue
    if ! row=$(echo "$layers" | grep -E "^$folder( |\$)"); then
        echo "$folder/ has no row in $0"
        status=1
        continue
    fi
    allowed=$(echo "base $row" | tr -s ' ' '|')
    if grep -rnE --include='*.[ch]' '^\s*#\s*include\s*".*\.[ch]"' "$folder" |
        grep -vE "include\s*\"($allowed)/[^.]"; then
        echo "$folder/ may include only: $allowed"
        status=1
    fi
done
exit $status
