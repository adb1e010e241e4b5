"""The section that runs each command and view at two sizes."""
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import locks
import workloads
from commands import ROOT, perf_record, run
from figures import Results, number, print_table, series_by_name
from flight import LIBRARY

MOST_GROWTH = 12

#: Makes an input of some size, and gives what stands for `@` in the commands.
Maker = Callable[[int], AbstractContextManager[str]]


@dataclass
class Input:
    #: Follows the larger size.
    name: str
    small: int
    make: Maker
    commands: list[str]


def reports(*options: str) -> list[str]:
    return [f"sps report {each} @" for each in options]


def exports(*formats: str) -> list[str]:
    return [f"sps export -f {each} -o - @" for each in formats]


FORMATS = ("html", "svg", "firefox", "pprof", "speedscope", "trace-json", "folded")
KEYS = "key_press @"


def written_by(script: str) -> Maker:
    """A script that writes `$out`, of the size `$size`."""
    @contextmanager
    def make(size: int) -> Iterator[str]:
        run("sh", "-ec", f"size={size} out={size}.in; {script}")
        yield f"{size}.in"
    return make


def recorded(options: str, scene: str) -> Maker:
    return written_by(f"sps record {options} -o $out -- ./growing {scene} $size")


@contextmanager
def itself(size: int) -> Iterator[str]:
    yield str(size)


@contextmanager
def periods(size: int) -> Iterator[str]:
    run("sps", "record", "--rotate", "1s", "-o", f"period{size}", "--", "timeout", f"{size - 0.1}",
        *workloads.ENDLESS_SQLITE, statuses=[workloads.TIMED_OUT])
    yield f"period{size}.*"


def inputs() -> list[Input]:
    return [
        Input("samples of clang, each stack distinct", 50_000,
              written_by("enlarge clang.sps $size 2 $out"),
              [*reports("--flat", "--tree", "--callers", "--modules", "--folded", "--tree --json",
                        "--tree --mine", "--tree --collapse-recursion", "--focus llvm"),
               KEYS, *exports(*FORMATS), "sps info @", "sps diff clang.sps @",
               "sps diff --folded clang.sps @", "sps diff -o diff.html clang.sps @",
               "sps merge -o merged.sps clang.sps @"]),
        Input("samples of sps, which has DWARF", 50_000,
              written_by("enlarge own.sps $size 2 $out"),
              [*reports("--lines", "--annotate query_run"), *exports("llvm-sample", "bolt"),
               "sps symbolize -s bin -o named.sps @"]),
        Input("frames deep, with samples at each depth", 2_000,
              written_by("enlarge shallow.sps $((2 * size)) 0 $out $size"),
              [*reports("--flat", "--tree", "--callers", "--lines"), KEYS,
               *exports("html", "svg", "firefox", "trace-json"), "sps diff shallow.sps @"]),
        Input("frames deep, in 2,000 samples", 2_000,
              written_by("enlarge shallow.sps 2000 0 $out $size"),
              [*reports("--folded"), *exports("pprof", "speedscope")]),
        Input("processes", 500,
              written_by("sps record -o $out -- sh -c \"seq $size | xargs -P 4 -n 1 expr\""),
              [*reports("--commands", "--processes", "--threads"), KEYS,
               *exports("html", "firefox")]),
        Input("contended locks", 200, recorded("--wall", "locks"),
              [*reports("--locks", "--wall"), KEYS, *exports("html")]),
        Input("spans", 10_000, recorded("", "spans"),
              [*reports("--markers", "--marker request"), *exports("html", "trace-json")]),
        Input("blocks of the heap", 20_000, recorded("--heap-interval 1", "blocks"),
              [*reports(*(f"--measure {each}"
                          for each in ("allocated", "allocations", "live", "peak"))),
               *exports("html", "pprof --measure live")]),
        Input("turns of a trace", 20_000, written_by("sps trace -o $out -- ./traced calls $size"),
              [*reports("--flat", "--sequence", "--time 1ms.."), KEYS,
               *exports("html", "trace-json")]),
        Input("rotated files", 1, periods, ["sps report @", "sps merge -o merged.sps @"]),
        Input("folded stacks", 10_000,
              written_by("enlarge clang.sps $size 2 drawn.sps; "
                         "sps export drawn.sps -f folded -o $out"),
              ["sps import -o imported.sps @"]),
        Input("spans, in a perf.data", 5_000,
              written_by(f"{shlex.join(perf_record(output='perf.in'))} ./growing spans $size; "
                         "mv perf.in $out"), ["sps import -o imported.sps @"]),
        Input("functions", 5_000,
              written_by("seq -f 'f%.0f: .cfi_startproc; nop; .cfi_endproc' $size | "
                         "gcc -shared -x assembler - -o $out"), ["sps cfi @"]),
        Input("threads", 100, locks.crowd, ["sps dump @"]),
        Input("turns", 2_000, itself, ["sps record -- ./growing spans @",
                                       "sps trace -- ./traced calls @"]),
    ]


def prepare() -> None:
    compile_it = ("gcc", "-O2", "-g", "-pthread", f"-I{ROOT}/libsps",
                  str(ROOT / "bench/programs/growing.c"), f"{LIBRARY}/libsps.a")
    run(*compile_it, "-o", "growing")
    run(*compile_it, "-finstrument-functions", "-o", "traced")
    run("sps", "record", "-o", "clang.sps", "--", *workloads.CLANG)
    run("sps", "record", "-o", "shallow.sps", "--", "./growing", "spans", "5000")
    run("enlarge", "clang.sps", "300000", "2", "drawn.sps")
    run("sps", "record", "-F", "4999", "-o", "own.sps", "--",
        "sps", "export", "drawn.sps", "-o", "drawn.html")


def cost(command: str) -> tuple[float, float]:
    """Milliseconds and megabytes. A child of Python would start with Python's peak."""
    run("sh", "-c", f"exec stamp stamp.txt {command} >/dev/null")
    start, end, _cpu, peak = map(float, Path("stamp.txt").read_text().split())
    return 1000 * (end - start), peak / 1e6


def compare(results: Results, rounds: int, command: str, operands: tuple[str, str]) -> list[str]:
    time, memory = series_by_name(), series_by_name()
    for _ in range(rounds):
        for operand in operands:
            milliseconds, megabytes = cost(command.replace("@", operand))
            time[operand].add(milliseconds)
            memory[operand].add(megabytes)
    cells, ratios = [], []
    for series in (time, memory):
        small, large = (series[operand].median() for operand in operands)
        ratios.append(large / small)
        cells += [f"{number(small)}, {number(large)}", f"{large / small:.1f}"]
    return [*cells, results.verdict(max(ratios) <= MOST_GROWTH)]


def title_of(command: str) -> str:
    if command == KEYS:
        return "`--tui`, and its keys"
    return f"`{command.removeprefix('sps ').replace(' -o -', '').replace(' @', '')}`"


def table(results: Results, rounds: int) -> None:
    """Each command and view at two sizes, ten times apart"""
    prepare()
    rows = []
    for each in inputs():
        with each.make(each.small) as small, each.make(10 * each.small) as large:
            for command in each.commands:
                rows.append([f"{10 * each.small:,} {each.name}" * (command is each.commands[0]),
                             title_of(command), *compare(results, rounds, command, (small, large))])
    print_table(["the larger input", "command", "ms", "ratio", "MB", "ratio", f"≤ {MOST_GROWTH}"],
                rows)
