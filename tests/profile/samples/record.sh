#!/usr/bin/env bash
# Usage: record.sh PREFIX FOLDER
# Fills FOLDER with a profile of each kind, by the sps that is installed under PREFIX, and with what
# that sps prints for each. Run it as root, once for each new version of the format. Never record a
# version's samples again: they stand for users' files.
set -euo pipefail

record_all() {
    local record=(sps record -q -F 199)
    "${record[@]}" -o repeats.sps -- ./app repeats &
    "${record[@]}" -o cpu.sps -- ./app || true
    "${record[@]}" --wall -o wall.sps -- ./app || true
    "${record[@]}" -o markers.sps -- ./app requests
    "${record[@]}" --stacks labels -o labels.sps -- ./app requests
    "${record[@]}" -e page-faults -o faults.sps -- ./app requests
    "${record[@]}" --heap-interval 4K -o heap.sps -- sh -c './app; ./allocating lives'
    sps trace -q -o trace.sps -- ./traced || true
    perf record -q -N --no-bpf-event --all-user --user-callchains -F 199 -e cpu-clock \
        --call-graph dwarf -o perf.data ./app || true
    sps import -q perf.data -o perf_data.sps
    printf '%s\n' 'main;parse;next_[i] 2.5' 'main;read;vfs_read_[k] 1' 'main;run;loop_[j] 4' \
        'main;read;[blocked: read] 3' '[truncated];parse 0.25' >stacks.txt
    sps import -q stacks.txt -o folded.sps
    "${record[@]}" --wall -o whole.data -- sh -c './app; sleep 1; ./app' || true
    head -c "$(($(stat -c %s whole.data) * 3 / 4))" whole.data >cut_short.sps
    wait
}

print_all() {
    local file options
    for file in *.sps; do
        sps info --json "$file" >"${file%.sps}.json"
        case $file in
        wall.sps | cut_short.sps) options=--wall ;;
        trace.sps) options=--calls ;;
        heap.sps) options=$(echo --measure={allocated,allocations,live,peak}) ;;
        *) options= ;;
        esac
        for options in "" $options; do
            echo "# $options"
            sps report --folded ${options:+"$options"} "$file" 2>/dev/null | LC_ALL=C sort
        done >"${file%.sps}.folded"
    done
}

if [[ $1 == --inside ]]; then
    record_all
    print_all
    exit
fi

# A neutral folder, host and user leave no trace of the machine, and no address of its kernel.
folder=$(mktemp -d /tmp/sample.XXX)
trap 'rm -rf "$folder"' EXIT
cp -a "$1" "$folder/usr"
cp "$0" "$folder"
cp "$(dirname "$0")/../../programs/format_samples.c" "$folder/app.c"
cp "$(dirname "$0")/../../programs/heap.c" "$folder"
chown -R nobody "$folder"
(
    cd "$folder"
    libraries=$(dirname "$(find "$folder/usr" -name libsps.so)")
    strip -g "$libraries"/libsps.so "$libraries"/sps/* # their paths are those of the build
    flags=(-O2 -g -D_GNU_SOURCE -I usr/include app.c -L "$libraries" "-Wl,-rpath,$libraries" -lsps)
    gcc -o app "${flags[@]}"
    gcc -o traced -finstrument-functions "${flags[@]}"
    gcc -o allocating -O2 -g -pthread -I usr/include heap.c
    unshare --uts sh -c 'hostname example && exec "$@"' sh \
        setpriv --reuid=nobody --regid=nogroup --clear-groups \
        env -i PATH="$folder/usr/bin:/usr/bin:/bin" HOME="$folder" bash record.sh --inside
)
mkdir -p "$2"
install -m 644 "$folder"/*.{sps,json,folded} "$2"
