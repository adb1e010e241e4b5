#!/bin/bash
# Usage: take_images.sh BUILD VERSION...
# Renews the images of the JDKs that `./dev test-jdks` has installed. It needs an x86-64.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
tool=$(realpath "$1")/tests/java/take_java_image
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
javac --release 11 -d "$folder" "$here/../programs/java/Known.java"
for version in "${@:2}"; do
    home=$here/../../build/jdks/$version/lib/jvm
    # One method stays in the interpreter.
    "$home/bin/java" -XX:CompileCommand=quiet \
        -XX:CompileCommand=exclude,Known::apply -cp "$folder" Known 100000 1 &
    jvm=$!
    sleep 3
    base=0x$(sed -n '/libjvm.so/{s/-.*//p;q}' "/proc/$jvm/maps")
    main=$(grep -lx java /proc/$jvm/task/*/comm | cut -d/ -f5 | grep -vx $jvm)
    nm "$home/lib/server/libjvm.so" | grep -E ' (gHotSpotVM|_ZN14NMethodSweeper11_trav)' |
        while read -r svma _ name; do echo "$((base + 0x$svma)) $name"; done |
        "$tool" "$main" | xz -9e >"$here/images/$version.xz" || true
    kill $jvm
done
