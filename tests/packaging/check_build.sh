#!/usr/bin/env bash
# Usage: check_build.sh package | clone [LIBDWARF_PREFIX] | bare
#
# Builds the files named on standard input in one of the ways that users do, installs the result
# into a folder, deletes the sources, and then uses what was installed.
set -euxo pipefail
cd "$(dirname "$0")/../.."
use_installed=$PWD/tests/packaging/use_installed.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/root/usr

# A repository of its own, so that uncommitted changes are checked too.
clone() {
    mkdir -p "$work/sources/origin"
    xargs --delimiter '\n' cp --parents --target-directory "$work/sources/origin"
    cd "$work/sources"
    git -C origin init -q
    git -C origin add --all
    git -C origin -c user.name=sps -c user.email= -c commit.gpgsign=false commit -qm snapshot
    git clone -q "file://$PWD/origin" sps
    cd sps
}

# The release archive, and from it the Debian package: gcc, every feature, Debian's libdwarf.
check_package() {
    meson setup build
    meson dist -C build --no-tests
    tar -xf build/meson-dist/sps-*.tar.xz
    cd sps-*
    ./dev package
    # The name also holds the version in debian/changelog to that in meson.build.
    local package
    package=build/sps_${PWD##*-}_$(dpkg --print-architecture).deb
    lintian --fail-on error,warning "$package"
    dpkg-deb --extract "$package" "$work/root"
    test -s "$prefix/share/man/man1/sps-top.1.gz"
}

# With clang. The tests are those that depend on libdwarf's version, and the cases that ./dev test
# runs only under the sanitizers.
check_clone() {
    if (($#)); then
        export PKG_CONFIG_PATH=$1/lib/pkgconfig LDFLAGS=-Wl,-rpath,$1/lib
        pkg-config --atleast-version 2 libdwarf
    fi
    CC=clang meson setup build --prefix "$prefix" -Dwerror=true -Dauto_features=enabled \
        -Ddebug=false
    ninja -C build -k 0
    meson test -C build --print-errorlogs damage dwarf libdwarf symbols instructions layouts names
    meson install -C build
    for file in man/man1/sps{,-record,-top}.1 bash-completion/completions/sps{,-top} \
        zsh/site-functions/_sps fish/vendor_completions.d/sps{,-top}.fish doc/sps/README.md; do
        test -s "$prefix/share/$file"
    done
}

# With no optional feature, and as a cross build, which can't run what it compiles.
check_bare() {
    cat >cross.ini <<'END'
[binaries]
c = 'gcc'
cpp = 'g++'
ar = 'ar'
strip = 'strip'
pkgconfig = 'pkg-config'
[properties]
needs_exe_wrapper = true
END
    meson setup build --prefix "$prefix" --cross-file cross.ini --buildtype debug -Dwerror=true \
        -Dauto_features=disabled
    meson install -C build
}

clone
"check_$1" "${@:2}"
cd "$work"
cp -r sources/sps/tests/programs .
rm -rf sources
"$use_installed" "$prefix" programs
