"""The section about heap profiles."""
import json
import re
from pathlib import Path

from commands import ROOT, Command, run, session
from figures import Results, Series, series_by_name
from workloads import CLANG

JEMALLOC = ["env", "LD_PRELOAD=libjemalloc.so.2"]
RECORDERS = {
    "plain": ["sps", "record", "--"],
    "sps": ["sps", "record", "--heap", "-o", "heap.sps", "--"],
    "jemalloc": JEMALLOC,
    "jemalloc's profiler": [*JEMALLOC, "MALLOC_CONF=prof:true"],
}
HEAPTRACK = ["heaptrack", "-o", "tracked"]


def tracked_file() -> Path:
    return next(Path().glob("tracked.*"))


def slowdown(results: Results, rounds: int, name: str, target: Command, limit: float) -> None:
    ours, theirs = Series(), Series()
    for _ in range(rounds):
        seconds = {key: session(recorder, target).target_seconds
                   for key, recorder in RECORDERS.items()}
        ours.add(seconds["sps"] / seconds["plain"])
        theirs.add(seconds["jemalloc's profiler"] / seconds["jemalloc"])
    results.at_most(f"{name}, against a plain recording", ours, "times", limit)
    results.beside("the same", ours, "jemalloc's profiler", theirs, "times")


def compare_counts(results: Results) -> None:
    """heaptrack leaves out anonymous mappings, of which clang has next to none."""
    run("sps", "record", "--heap-interval", "1", "--", *CLANG)
    ours = json.loads(run("sps", "report", "--json", "--measure", "allocations").output)["total"]
    printed = run("heaptrack_print", str(tracked_file())).output
    theirs = int(re.findall(r"calls to allocation functions: (\d+)", printed)[0])
    results.at_most("with `--heap-interval 1`, the count differs from heaptrack's by",
                    Series([100 * abs(ours - theirs) / theirs]), "%", 1)


def costs(results: Results, rounds: int) -> None:
    """Heap profiles, beside heaptrack and jemalloc"""
    run("gcc", "-O2", str(ROOT / "bench/programs/malloc_loop.c"), "-o", "malloc_loop")
    slowdown(results, rounds, "a loop of `malloc` and `free`", ["./malloc_loop"], 1.4)
    slowdown(results, rounds, "clang", CLANG, 1.05)
    got = series_by_name()
    for _ in range(rounds):
        got["run"].add(run(*RECORDERS["sps"], *CLANG).seconds)
        got["their run"].add(run(*HEAPTRACK, *CLANG).seconds)
        got["file"].add(Path("heap.sps").stat().st_size / 1e6)
        got["their file"].add(tracked_file().stat().st_size / 1e6)
        got["report"].add(run("sps", "report", "--measure", "peak", "heap.sps").seconds)
        got["their report"].add(run("heaptrack_print", str(tracked_file())).seconds)
    results.beside("clang, recorded", got["run"], "heaptrack", got["their run"], "s")
    results.beside("its file", got["file"], "heaptrack", got["their file"], "MB", 0.2)
    results.beside("its report", got["report"], "heaptrack", got["their report"], "s", 0.2)
    compare_counts(results)
