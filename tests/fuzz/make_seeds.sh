#!/usr/bin/env bash
# Usage: make_seeds.sh SPS FOLDER
# Fills FOLDER/TARGET/ with first inputs, made from the project's own programs.
set -euo pipefail
sps=$(realpath "$1")
tests=$(realpath "$(dirname "$0")/..")
programs=$tests/programs
mkdir -p "$2"/{breakpad,cfi,dwarf,elf,expression,folded,java,java_image,jitdump,markers,names,perf_data} \
    "$2"/{perf_map,profile,python,ring,split_dwarf,trace,unwinder,programs}
cd "$2/programs"

section() {
    llvm-objcopy --dump-section "$2=section" "$1" /dev/null
    cat section
    printf -- --part--
}

# link NAME OPTIONS SOURCE FLAG...: at the addresses that fuzz_unwinding.c takes them to have.
link() {
    clang -O2 -w -fuse-ld=lld -nostdlib -no-pie -e main -o "$1" "${@:4}" "$programs/$3" \
        -Wl,--unresolved-symbols=ignore-all,--section-start=.text=0x500000 \
        -Wl,--section-start=.eh_frame=0x600000,--section-start=.eh_frame_hdr=0x700000
    { section "$1" .eh_frame && section "$1" .eh_frame_hdr; } >"../cfi/$1"
    { section "$1" .text && printf '%s%b' --part-- "\\x$2" && head -c 200 section; } \
        >"../unwinder/$1-bare"
    { section "$1" .text && section "$1" .eh_frame && printf %b "\\x$2" && head -c 200 section; } \
        >"../unwinder/$1"
}

# build_app SOURCE COMPILER FLAG...: with its code where fuzz_dwarf.c takes it to be.
build_app() {
    "${@:2}" -O2 -c -o app.o "$programs/$1"
    "${@:2}" -O2 -nostdlib -no-pie -e main -o app app.o \
        -Wl,--unresolved-symbols=ignore-all,--section-start=.text=0x500000
}

# Prints the sections of ./app in the order of fuzz_dwarf.c, empty where it has none.
dwarf_sections() {
    local name
    for name in .debug_{info,abbrev,str,str_offsets,line,line_str,addr,ranges,rnglists,aranges} \
        .gnu_debugaltlink .debug_sup; do
        if [[ $(llvm-readelf --sections app) == *" $name "* ]]; then
            section app "$name"
        else
            printf -- --part--
        fi
    done
}

# number FILE OFFSET: the 64-bit one there.
number() {
    od -An -tu8 -j "$2" -N 8 "$1" | tr -d ' '
}

for name in chain odd_rules realign signal; do
    link "$name" 00 "$name.c"
done
link realign32 01 realign.c -m32
for name in odd_rules realign; do
    link "$name-aarch64" 02 "$name.c" --target=aarch64-linux-gnu -mbranch-protection=standard
done
printf '\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22\x06' >../expression/plt

gcc -Os -s -shared -fPIC -Wl,-z,noseparate-code -o ../elf/stripped "$programs/plt_calls.c" -lm
gcc -Os -m32 -Wl,-z,noseparate-code -o ../elf/i386 "$programs/chain.c"
gcc -Os -g -gz -fno-asynchronous-unwind-tables -Wl,-z,noseparate-code -o ../elf/debug_frame \
    "$programs/chain.c"
clang -Os -s -shared -nostdlib -fuse-ld=lld --target=aarch64-linux-gnu -DNAME=first \
    -o ../elf/aarch64 "$programs/plugin.c"
for version in 2 4 5; do
    for compiler in gcc clang; do
        for source in layers.c signatures.cpp; do
            build_app $source $compiler -gdwarf-$version -ffunction-sections
            dwarf_sections >../dwarf/$compiler-$version-$source
        done
    done
done
for flag in -m32 -gdwarf64 -flto; do
    build_app layers.c gcc -g $flag
    dwarf_sections >../dwarf/gcc$flag
done
for version in 4 5; do
    build_app signatures.cpp gcc -gdwarf-$version -gsplit-dwarf
    dwarf_sections | cat - app.dwo >../split_dwarf/dwo-$version
    build_app layers.c clang -gdwarf-$version -gsplit-dwarf -ffunction-sections
    llvm-dwp app.dwo -o app.dwp
    dwarf_sections | cat - app.dwp >../split_dwarf/dwp-$version
done
for flag in --no-import-optimize --dwarf-5; do
    build_app signatures.cpp gcc -g
    cp app twin
    dwz $flag -m shared app twin
    dwarf_sections | cat - shared >../split_dwarf/dwz$flag
done

g++ -c "$programs/local_names.cpp"
nm --just-symbols local_names.o | sed -n 1~20p | split --lines=1 - ../names/
printf _RNvMNtCs1234_3app5parseINtB2_4WordRShE4next >../names/rust
printf _D3app__T4burnTAyaVii3Z4burnFPFNaiZvZv >../names/d
printf _D1fFHiiHQeQg%sZv "$(printf 'HQgQi%.0s' {1..20})" >../names/d_that_doubles

printf '%s\n' 'MODULE Linux x86_64 000000000000000000000000000000000 chain' 'FILE 0 chain.c' \
    'INLINE_ORIGIN 0 burn' 'FUNC m 10 40 0 inner' 'INLINE 0 11 0 0 20 10 40 4' '10 10 7 0' \
    'PUBLIC 60 0 main' 'STACK CFI INIT 10 40 .cfa: sp 8 +' >../breakpad/chain
printf '\4\5\11\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\60\0\2\0\4\0\4\0%s\0' 'the key.namemore' >../markers/span

gcc -O2 -D_GNU_SOURCE -o small_jit "$programs/small_jit.c"
"$sps" record -q -F 50 -o ../profile/jit -- ./small_jit dump
mv jit-*.dump ../jitdump/small
printf '7f0000001000 e first code\n7f0000001008 40 second\n' >../perf_map/small

gcc -O2 -g -o waits "$programs/waits.c" -pthread
"$sps" record -q -F 50 --wall -o ../profile/wall -- timeout 0.3 ./waits || true
"$sps" report --folded ../profile/wall >../folded/waits
gzip -f -k ../folded/waits
"$sps" import -q ../folded/waits -o ../profile/folded
cp "$tests"/profile/*.sps ../profile
for sample in "$tests"/profile/samples/*/*.sps; do
    cp "$sample" "../profile/$(basename "$(dirname "$sample")")-$(basename "$sample")"
done

libsps=$(dirname "$sps")/../libsps
with_libsps=(-I "$tests/../libsps" -L "$libsps" "-Wl,-rpath,$libsps" -lsps)
gcc -O2 -g -o labelled "$programs/labelled.c" "${with_libsps[@]}"
"$sps" record -q -F 200 -o ../profile/labels -- ./labelled
gcc -finstrument-functions -o pauses "$programs/traced_pauses.c" "${with_libsps[@]}"
"$sps" record -q -F 200 --wall -o ../profile/markers -- ./pauses
"$sps" trace -q -o ../profile/paused_trace -- ./pauses
gcc -finstrument-functions -D_GNU_SOURCE -o traced "$programs/traced.c"
for scene in forks jumps; do
    "$sps" trace -q -o "../profile/$scene" -- ./traced "$scene" >/dev/null
done
# A thread starts, asks about code, enters two calls, leaves one, and forks.
printf '%b' '\0\01\0\01\01\0\01\0\0\03\040\0' '\06\012\02\0144\05\040\06\012\03\0132\07\060' \
    '\06\0\04\0120\07\06\05\05\0\02' '\011\02\03\03\02\06\0\0\02\0' >../trace/fork

gcc -O2 -static -o chain "$programs/chain.c"
record=(perf record -q -N --no-bpf-event --all-user --user-callchains -F 50 -e cpu-clock)
"${record[@]}" --call-graph dwarf,256 -o ../perf_data/dwarf ./chain
"${record[@]}" -e page-faults/period=20/ -g -o - ./chain >../perf_data/pipe
"${record[@]}" -z --buildid-mmap -o - ./chain >../perf_data/packed
{
    tail -c +$(($(number ../perf_data/dwarf 24) + 1)) ../perf_data/dwarf | head -c 128 || true
    printf -- --part--
    tail -c +$(($(number ../perf_data/dwarf 40) + 1)) ../perf_data/dwarf | head -c 4096 || true
} >../ring/dwarf
cp "$tests"/runtime/python/images/* "$tests"/runtime/python/still.py ../python
printf '\0\07\0\0' >../java/sample
for image in "$tests"/java/images/*.xz; do xz -dc "$image" >"../java_image/${image##*/}"; done
cp -r "$tests"/fuzz/findings/* ..
rm -f ../*/*.old
