#!/bin/sh
# Usage: make_manuals.sh DESCRIBE SCDOC OVERVIEW FOLDER. Writes sps.1, and a page for each command.
set -eu
describe=$1 scdoc=$2 overview=$3 folder=$4

# make_page NAME ARGUMENT...
make_page() {
    page=$folder/$1.1
    shift
    markup=$("$describe" "$@")
    printf '%s\n' "$markup" | "$scdoc" >"$page"
}

rm -rf "$folder"
mkdir "$folder"
make_page sps overview "$overview"
for command in $("$describe" commands); do
    make_page "sps-$command" manual "$command"
done
