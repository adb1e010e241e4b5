#!/usr/bin/env bash
# Usage: coverage.sh BUILD COMMAND...
# Runs COMMAND, and prints how many lines of the core folders it reached in BUILD, a build for gcov.
set -euo pipefail
build=$(realpath "$1")
folders=(ring lul unwind profile source perf)
target=90

# Many tests run as `nobody`, who may not reach the build. So the counts gather in an open folder.
counts=$(mktemp -d)
trap 'rm -rf "$counts"' EXIT
(cd "$build" && find . -name '*.gcno') | sed 's/gcno$/gcda/' | while read -r file; do
    install -D --mode 666 /dev/null "$counts$build/$file"
done
chmod -R a+rX "$counts"
status=0
GCOV_PREFIX=$counts GCOV_ERROR_FILE=/dev/null "${@:2}" || status=1
cp -r "$counts$build/." "$build"

cd "$build"
find "${folders[@]}" -name '*.gcno' -exec gcov --stdout {} + 2>/dev/null >coverage.txt || true
awk -F: -v folders="${folders[*]}" -v target=$target '
    $2 == 0 && $3 == "Source" { file = $4; sub(/^(\.\.\/)+/, "", file) }
    $2 > 0 && $1 !~ /-$/ { reached[file, $2 + 0] += $1 !~ /[#=]/ }
    END {
        for (line in reached) {
            split(line, path, "/")
            lines[path[1]]++
            hits[path[1]] += reached[line] > 0
        }
        for (i = 1; i <= split(folders, names, " "); i++) {
            share = lines[names[i]] ? 100 * hits[names[i]] / lines[names[i]] : 0
            printf "%-8s %5.1f%% of %5d lines%s\n", names[i], share, lines[names[i]],
                share < target ? ", below " target "%" : ""
            falls_short += share < target
        }
        exit falls_short > 0
    }' coverage.txt || status=1
echo "Lines that never ran are marked ##### in $1/coverage.txt"
exit $status
