"""What a guest runs: its root folder, its build of sps, and the tools that compile for it."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from debian import SOURCE, STATE, Archive, Stamp, own_architecture, run

# The machine that Debian's name for an architecture stands for.
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
GCC = "12"
PROGRAMS = """bash coreutils dash default-jdk-headless diffutils findutils grep gzip libc-bin mawk
mount ncurses-base nodejs procps python3 sed sqlite3 tar util-linux xz-utils""".split()
LIBRARIES = f"""libc6-dbg libc6-dev libcmocka-dev libgcc-{GCC}-dev libgphobos3 libssl-dev
libstd-rust-dev libstdc++-{GCC}-dev musl-dev""".split()
# Only depended on. The host's gcc would even try to run the guest's cc1.
UNUSED = re.compile(r"(gcc|cpp)(-\d+)?$|.*(binutils|perl)|"
                    r"lib(\w+san\d|isl|mpfr|mpc|gprofng|db5|llvm|z3|std-rust-\d)")
SHORTER = "-DTURNS=50000000L"  # see tests/programs/burn.h
BINUTILS = "addr2line ar as ld nm objcopy objdump readelf size strip".split()


@dataclass
class System:
    root: Path
    build: Path
    path: str  # the host's PATH while it compiles for the guest


def build_libraries() -> list[str]:
    return re.findall(r"^ (\S+-dev),$", (SOURCE / "debian/control").read_text(), re.MULTILINE)


def make_links_relative(root: Path) -> None:
    """The linker follows them from outside the root."""
    for link in root.rglob("*.so"):
        if link.is_symlink() and link.readlink().is_absolute():
            target = root / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))


def drop_large_dwarf(root: Path, architecture: str) -> None:
    """Their symbols are enough. Inflating the rest would take most of a test's time."""
    for file in root.glob("usr/lib/debug/.build-id/*/*.debug"):
        if file.stat().st_size > 300_000:
            run(f"{MACHINES[architecture]}-linux-gnu-objcopy", "--strip-debug", file)


def prepare_root(architecture: str) -> Path:
    packages = PROGRAMS + LIBRARIES + build_libraries()
    stamp = Stamp(STATE / architecture / "root", packages)
    root = stamp.folder
    if not stamp.is_fresh():
        stamp.clear()
        archive = Archive(architecture)
        needed = [name for name in archive.with_dependencies(packages) if not UNUSED.match(name)]
        archive.unpack(needed, root)
        make_links_relative(root)
        drop_large_dwarf(root, architecture)
        (root / "usr/bin/awk").symlink_to("mawk")
        (root / "etc/passwd").write_text("root::0:0::/root:\nnobody::65534:65534::/:\n")
        (root / "etc/group").write_text("root::0:\nnogroup::65534:\n")
        stamp.set()
    return root


def prepare_gcc(architecture: str, triple: str) -> Path:
    """Debian cannot install it beside gcc-multilib, but it runs from any folder."""
    packages = [f"{name}-{GCC}-{triple.replace('_', '-')}" for name in ("cpp", "gcc", "g++", "gdc")]
    packages += [f"lib{name}-{GCC}-dev-{architecture}-cross"
                 for name in ("gcc", "stdc++", "gphobos")]
    packages += [f"libgphobos3-{architecture}-cross"]
    stamp = Stamp(STATE / architecture / "gcc", packages)
    if not stamp.is_fresh():
        stamp.clear()
        Archive(own_architecture()).unpack(packages, stamp.folder)
        stamp.set()
    return stamp.folder


def write_tools(architecture: str, root: Path) -> Path:
    """Makes a folder in which `gcc` and the rest, under their plain names, work for the guest."""
    machine = MACHINES[architecture]
    triple, musl = f"{machine}-linux-gnu", f"{machine}-linux-musl"
    gcc = prepare_gcc(architecture, triple) / "usr/bin"
    tools = STATE / architecture / "tools"
    tools.mkdir(exist_ok=True)
    specs = (root / f"usr/lib/{musl}/musl-gcc.specs").read_text()
    (tools / "musl.specs").write_text(re.sub(r"/usr/(lib|include)/", rf"{root}/usr/\1/", specs))
    gnu = [f"--sysroot={root}", f"-B{root}/usr/lib/gcc/{triple}/{GCC}", f"-B/usr/{triple}/bin",
           f"-B{tools}", SHORTER]
    llvm = [f"--sysroot={root}", f"--target={triple}", SHORTER]
    commands = {name: [f"{triple}-{name}"] for name in BINUTILS} | {
        "ld.lld": ["/usr/bin/ld.lld"],
        "ld.mold": ["/usr/bin/ld.mold"],
        "cc": [f"{tools}/gcc"],
        "gcc": [f"{gcc}/{triple}-gcc-{GCC}", *gnu],
        "g++": [f"{gcc}/{triple}-g++-{GCC}", *gnu],
        "gdc": [f"{gcc}/{triple}-gdc-{GCC}", *gnu],
        "musl-gcc": [f"{tools}/gcc", f"-specs={tools}/musl.specs"],
        "clang": ["/usr/bin/clang", *llvm],
        "clang++": ["/usr/bin/clang++", *llvm],
        "go": ["env", f"GOARCH={architecture}", "sh", "-c",
               'CGO_ENABLED=${CGO_ENABLED:-1} exec /usr/bin/go "$@"', "go"],
        "rustc": ["/usr/bin/rustc", f"--target={machine}-unknown-linux-gnu",
                  f"--sysroot={root}/usr", f"-Clinker={tools}/gcc"],
        "pkg-config": ["env", f"PKG_CONFIG_SYSROOT_DIR={root}",
                       f"PKG_CONFIG_LIBDIR={root}/usr/lib/{triple}/pkgconfig:"
                       f"{root}/usr/share/pkgconfig", "pkgconf"],
    }
    for name, command in commands.items():
        script = f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'
        if not (tools / name).exists() or (tools / name).read_text() != script:
            (tools / name).write_text(script)
            (tools / name).chmod(0o755)
    return tools


def configure_cross_build(architecture: str, root: Path, tools: Path) -> Path:
    build, cross_file = STATE / architecture / "build", STATE / architecture / "cross.ini"
    if not (build / "build.ninja").exists():
        machine = MACHINES[architecture]
        cross_file.write_text(
            f"[binaries]\nc = '{tools}/gcc'\nar = '{tools}/ar'\nstrip = '{tools}/strip'\n"
            f"pkgconfig = '{tools}/pkg-config'\n"
            # Meson lists no tests of a cross build that has no way to run them.
            "exe_wrapper = 'false'\n"
            f"[properties]\nsys_root = '{root}'\nskip_sanity_check = true\n"
            f"[host_machine]\nsystem = 'linux'\ncpu_family = '{machine}'\ncpu = '{machine}'\n"
            "endian = 'little'\n"
        )
        run("meson", "setup", build, SOURCE, f"--cross-file={cross_file}", "-Dwerror=true",
            "-Dtests=enabled", "-Dbench=disabled", "-Dmanuals=disabled", "-Ddebug=false")
    return build


@cache
def prepare_system(architecture: str) -> System:
    """A guest of the host's architecture has the host's files, and shares ./dev test's build."""
    if architecture == own_architecture():
        return System(Path("/"), SOURCE / "build/plain", os.environ["PATH"])
    root = prepare_root(architecture)
    tools = write_tools(architecture, root)
    build = configure_cross_build(architecture, root, tools)
    return System(root, build, f"{tools}:{os.environ['PATH']}")


def compile_targets(system: System, targets: list[str]) -> None:
    print(f"test-vm: building in {system.build.relative_to(SOURCE)}/", file=sys.stderr)
    run("ninja", "-C", system.build, *targets)
