"""The programs that the benchmark profiles."""
import functools
import re
import shutil
from pathlib import Path

from commands import PROGRAMS, ROOT, Command, run

CLANG = ["clang++", "-O2", "-c", str(PROGRAMS / "regex.cc")]
READ_QUERIES = f".read '{PROGRAMS / 'queries.sql'}'"
ENDLESS_SQLITE = ["sqlite3", ":memory:", *[READ_QUERIES] * 200]
TIMED_OUT = 124


def libllvm() -> str:
    clang = run("sh", "-c", "ldd $(command -v clang++)").output
    return str(re.findall(r"=> (\S*libLLVM\S*)", clang)[0])


@functools.cache
def two_busy_threads() -> str:
    """It runs until it is killed."""
    run("gcc", "-O2", "-pthread", str(PROGRAMS / "workers.c"), "-o", "workers")
    return "./workers"


def real_programs() -> dict[str, Command]:
    with open(libllvm(), "rb") as library:
        Path("input.bin").write_bytes(library.read(6_000_000))
    if shutil.which("go"):
        run("go", "build", "-o", "server", str(ROOT / "bench/programs/server.go"))
    return {
        "clang": CLANG,
        "sqlite3": ["sqlite3", ":memory:", READ_QUERIES],
        "python3": ["/usr/bin/python3", str(PROGRAMS / "words.py")],
        "g++": ["g++", "-O1", "-c", str(PROGRAMS / "regex.cc")],
        "node (JIT)": ["node", str(ROOT / "bench/programs/words.js")],
        "openssl": ["openssl", "speed", "-seconds", "1", "-bytes", "8192", "sha256", "rsa2048"],
        "xz": ["xz", "-6", "-T2", "-c", "input.bin"],
        "perl": ["perl", "-e", "for (1..1500000) { $n{$1}++ if sprintf('%x', $_) =~ /(..)$/ }"],
        "ffmpeg": ["ffmpeg", "-f", "lavfi", "-i", "testsrc2=size=1280x720:duration=4",
                   "-c:v", "libx264", "-preset", "fast", "-f", "null", "-"],
        "Go HTTP server, cgo": ["./server"],
    }


def dwarf_bytes(path: str, section: str = r"\w+") -> int:
    sizes = re.findall(rf"\n\.debug_{section} +(\d+)", run("size", "-A", path).output)
    return sum(map(int, sizes))


def large_program(least_dwarf_bytes: int) -> str:
    """Links private copies of one unit of C++. Every fourth copy runs."""
    run("g++", "-O2", "-g", "-fno-gnu-unique", "-c", str(ROOT / "bench/programs/unit.cc"))
    run("ld", "-r", "--force-group-allocation", "unit.o", "-o", "whole.o")
    # The linker merges the copies' strings.
    count = 1 + least_dwarf_bytes // (dwarf_bytes("whole.o") - dwarf_bytes("whole.o", "str"))
    units = [f"unit{i}" for i in range(count)]
    for unit in units:
        run("objcopy", f"--redefine-sym=unit={unit}", "-G", unit, "whole.o", f"{unit}.o")
    declarations = "".join(f'extern "C" void {unit}();\n' for unit in units)
    calls = "".join(f"{unit}(); " for unit in units[::4])
    Path("large.cc").write_text(f"{declarations}int main() {{ {calls}}}\n")
    run("g++", "-O2", "-g", "large.cc", *(f"{unit}.o" for unit in units), "-o", "large")
    return "./large"
