"""Sections about heap profiles."""
import json
import re
from pathlib import Path
from typing import Any

from commands import PROGRAMS, ROOT, Command, run
from figures import Results, Series, series_by_name
from footprint import FEW_ROUNDS, peak_anonymous_megabytes
from workloads import CLANG

PLAIN = ["sps", "record", "--"]
HEAP = ["sps", "record", "--heap", "--"]
EXACT = ["sps", "record", "--heap-interval", "1", "--"]
JEMALLOC = ["env", "LD_PRELOAD=libjemalloc.so.2"]
JEMALLOC_PROFILER = [*JEMALLOC, "MALLOC_CONF=prof:true"]
HEAPTRACK = ["heaptrack", "-o", "tracked"]
#: What each site of `heap.c sizes` allocates.
SITE_BYTES = 112e6


def malloc_loop(millions: int) -> Command:
    run("gcc", "-O2", str(ROOT / "bench/programs/malloc_loop.c"), "-o", "malloc_loop")
    return ["./malloc_loop", str(millions)]


def tracked_file() -> str:
    return str(next(Path().glob("tracked.*")))


def report(measure: str) -> Any:
    return json.loads(run("sps", "report", "--json", "--measure", measure).output)


def target_seconds(recorder: Command, target: Command) -> float:
    run(*recorder, "stamp", "stamp.txt", *target)
    start, end, _ = map(float, Path("stamp.txt").read_text().split())
    return end - start


def slowdown(results: Results, rounds: int, name: str, target: Command,
             limit: float | None) -> None:
    ours, theirs = Series(), Series()
    for _ in range(rounds):
        ours.add(target_seconds(HEAP, target) / target_seconds(PLAIN, target))
        theirs.add(target_seconds(JEMALLOC_PROFILER, target) / target_seconds(JEMALLOC, target))
    results.beside(name, ours, "jemalloc's profiler", theirs, "times")
    if limit:
        results.at_most("the same", ours, "times", limit)


def costs(results: Results, rounds: int) -> None:
    """What `--heap` adds to a plain recording"""
    slowdown(results, rounds, "a loop of `malloc` and `free`", malloc_loop(30), 1.4)
    slowdown(results, rounds, "clang", CLANG, 1.05)
    slowdown(results, rounds, "Python", ["/usr/bin/python3", str(PROGRAMS / "words.py")], None)


def beside_heaptrack(results: Results, rounds: int) -> None:
    """A heap profile of clang"""
    got = series_by_name()
    for _ in range(rounds):
        got["run"].add(run(*HEAP, *CLANG).seconds)
        got["their run"].add(run(*HEAPTRACK, *CLANG).seconds)
        got["file"].add(Path("sps.data").stat().st_size / 1e6)
        got["their file"].add(Path(tracked_file()).stat().st_size / 1e6)
        got["report"].add(run("sps", "report", "--measure", "peak").seconds)
        got["their report"].add(run("heaptrack_print", tracked_file()).seconds)
    results.beside("recording", got["run"], "heaptrack", got["their run"], "s")
    results.beside("its file", got["file"], "heaptrack", got["their file"], "MB", 0.2)
    results.beside("its report", got["report"], "heaptrack", got["their report"], "s", 0.2)


def memory(results: Results, rounds: int) -> None:
    """The recorder's peak memory, while a program allocates and frees at full speed"""
    early, late = Series(), Series()
    for _ in range(min(rounds, FEW_ROUNDS)):
        peaks = peak_anonymous_megabytes(["timeout", "20", *malloc_loop(100000)], HEAP)
        early.add(max(megabytes for seconds, megabytes in peaks if seconds <= 2))
        late.add(peaks[-1][1])
    results.beside("in 20 s", late, "in its first 2 s", early, "MB", 1.1)


def percent_off(ours: float, truth: float) -> float:
    return 100 * abs(ours - truth) / truth


def accuracy(results: Results, rounds: int) -> None:
    """The heap"""
    run("gcc", "-O2", "-g", "-pthread", "-I", str(ROOT / "libsps"), str(PROGRAMS / "heap.c"),
        "-o", "sites")
    worst = Series()
    for _ in range(rounds):
        run(*HEAP, "./sites", "sizes")
        worst.add(max(percent_off(row["total"], SITE_BYTES) for row in report("allocated")["rows"]
                      if row["function"].startswith("of_")))
    results.at_most("the worst of five sites with 112 MB each, in blocks of 16 bytes to 16 MB",
                    worst, "%", 10)

    # heaptrack leaves out anonymous mappings, of which clang has next to none.
    run(*HEAPTRACK, *CLANG)
    printed = run("heaptrack_print", "-H", "sizes.txt", tracked_file()).output
    rows = [tuple(map(int, line.split())) for line in Path("sizes.txt").read_text().splitlines()]
    theirs = {
        "allocations": sum(count for _, count in rows),
        "allocated": sum(size * count for size, count in rows),
        "peak": float(re.findall(r"peak heap memory consumption: ([\d.]+)M", printed)[0]) * 1e6,
    }
    run(*EXACT, *CLANG)
    for measure, amount in theirs.items():
        results.at_most(f"clang's `{measure}` with `--heap-interval 1`, against heaptrack's",
                        Series([percent_off(report(measure)["total"], amount)]), "%", 1)
