#!/bin/bash
# Usage: take_images.sh BUILD PREFIX...
# Renews the image of the Python that is installed in each PREFIX, whose last part names it.
set -eu
here=$(realpath "$(dirname "$0")")
tool=$(realpath "$1")/tests/runtime/python/take_python_image
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$here/still.py" "$folder"
for prefix in "${@:2}"; do
    ln -sfn "$(realpath "$prefix")" "$folder/home"
    # These paths keep those of the machine out of the image.
    exec 3< <(cd "$folder" &&
        exec env -i PYTHONHOME=/proc/self/cwd/home home/bin/python3 /proc/self/cwd/still.py)
    python=$!
    "$tool" <&3 >"$here/images/$(basename "$prefix")"
    kill "$python"
done
