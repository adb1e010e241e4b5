"""Sections about how long a user waits."""
import os
import shutil
import statistics
from collections.abc import Iterable

import workloads
from commands import (LARGEST_COPY, PERF_TREE, SPS_RECORD, SPS_TREE, Command, Failure,
                      perf_record, run, session)
from figures import Results, series_by_name

SAMPLY_RECORD = ["samply", "record", "--save-only", "--unstable-presymbolicate", "-r", "997", "--"]
LOADING_SECONDS = 0.5


def has_samply(results: Results, command: str) -> bool:
    if not shutil.which("samply"):
        results.skip(f"`samply {command}`: samply is not installed")
    return bool(shutil.which("samply"))


def samply_records(results: Results) -> bool:
    if not has_samply(results, "record"):
        return False
    try:
        run(*SAMPLY_RECORD, "true")
    except Failure:
        results.skip("`samply record`: it refuses to run here; it needs perf_event_paranoid ≤ 1")
        return False
    return True


def longest_early_gap(times: Iterable[str]) -> float:
    ordered = sorted(float(time.rstrip(":")) for time in times)
    return max(after - before for before, after in zip(ordered, ordered[1:])
               if before < ordered[0] + LOADING_SECONDS)


def clang(results: Results, rounds: int) -> None:
    """Recording clang, and printing the tree"""
    tools: dict[str, tuple[Command, Command | None]] = {
        "sps": (SPS_RECORD, SPS_TREE),
        "perf": (perf_record(), PERF_TREE),
        "drain": (["drain"], None),
        "bare": ([], None),
    }
    if samply_records(results):
        tools["samply"] = (SAMPLY_RECORD, None)
    print_times = {"sps": ["sample_times", "sps.data"], "perf": "perf script -G -F time".split()}
    run(*perf_record(), "clang++", "--version")  # fills the page cache, and perf's own

    delay, answer, cpu, target, gap = (series_by_name() for _ in range(5))
    for _ in range(rounds):
        for name, (recorder, reporter) in tools.items():
            cost = session(recorder, workloads.CLANG, reporter)
            delay[name].add(1000 * cost.start_delay)
            answer[name].add(1000 * cost.exit_to_report)
            cpu[name].add(1000 * cost.own_cpu_seconds)
            target[name].add(cost.target_seconds)
            if name in print_times:
                gap[name].add(1000 * longest_early_gap(run(*print_times[name]).output.split()))

    figure = "from the target's exit to the printed tree"
    results.beside(figure, answer["sps"], "perf", answer["perf"], "ms", 1 / 15)
    results.beside(figure, answer["sps"], "samply", answer["samply"], "ms", 1 / 2)
    figure = "delay before the target starts"
    results.beside(figure, delay["sps"], "perf", delay["perf"], "ms", 1 / 10)
    results.beside(figure, delay["sps"], "drain and discard", delay["drain"], "ms")
    results.beside("own CPU time, record and report", cpu["sps"], "perf", cpu["perf"], "ms", 1 / 12)
    figure = "the target's run time"
    results.beside(figure, target["sps"], "drain and discard", target["drain"], "s", 1.1)
    results.beside(figure, target["sps"], "no profiler", target["bare"], "s")
    results.beside("longest gap between samples while libLLVM loads (the first 0.5 s)",
                   gap["sps"], "perf", gap["perf"], "ms")


def steady(results: Results, rounds: int) -> None:
    """The recorder's CPU time on a steady sqlite3, less that of its start and end"""
    short, long = (["sqlite3", ":memory:", *[workloads.READ_QUERIES] * times] for times in (1, 6))
    run(*SPS_RECORD, *short)  # fills the cache of names
    cpu = series_by_name()
    for _ in range(rounds):
        for name, recorder in (("sps", SPS_RECORD), ("drain", ["drain"])):
            less, more = session(recorder, short), session(recorder, long)
            cpu[name].add(1e6 * (more.own_cpu_seconds - less.own_cpu_seconds) /
                          (997 * (more.target_seconds - less.target_seconds)))
    results.beside("a sample", cpu["sps"], "drain and discard", cpu["drain"], "µs", 1.5)


def dwarf(results: Results, rounds: int) -> None:
    """A program with 100 MB of DWARF"""
    program = workloads.large_program(100_000_000)
    run(*perf_record(), program)
    answer = series_by_name()
    for _ in range(rounds):
        answer["perf"].add(1000 * session(perf_record(), [program], PERF_TREE).exit_to_report)
        answer["sps"].add(1000 * session(SPS_RECORD, [program], SPS_TREE).exit_to_report)
    if run("sps", "report", "--folded").output == \
            run("sps", "report", "--folded", "--no-inline").output:
        raise Failure("the profile has no inlined calls")
    results.beside(f"from exit to the tree, with inlined calls "
                   f"({workloads.dwarf_bytes(program) // 10**6} MB of DWARF)",
                   answer["sps"], "perf --no-inline", answer["perf"], "ms", 1 / 4)


def large_perf_data() -> str:
    path = "large.perf"
    compiles = 0
    while not os.path.exists(path) or os.path.getsize(path) < 500_000_000:
        compiles += 1
        run(*perf_record(LARGEST_COPY, path), "sh", "-c", '"$@";' * compiles, "-", *workloads.CLANG)
    os.sync()
    return path


def importing(results: Results, rounds: int) -> None:
    """Importing a perf.data"""
    path = large_perf_data()
    with_samply = has_samply(results, "import")
    time = series_by_name()
    for _ in range(rounds):
        time["cat"].add(1000 * run("sh", "-c", f"exec cat {path} >/dev/null").seconds)
        time["sps"].add(1000 * (run("sps", "import", path, "-o", "sps.data").seconds +
                                run("sps", "report").seconds))
        if with_samply:
            time["samply"].add(1000 * run("samply", "import", "-s", "-o", "out.json", path).seconds)
    figure = f"`sps import` and `sps report` of {os.path.getsize(path) // 10**6} MB"
    results.beside(figure, time["sps"], "samply import", time["samply"], "ms", 1 / 3)
    results.beside(figure, time["sps"], "cat", time["cat"], "ms", 2)


def scale(results: Results, rounds: int) -> None:
    """Large profiles"""
    run("sps", "record", "-o", "clang.sps", "--", *workloads.CLANG)
    sizes = ("1000000", "10000000")
    for new_frames, shape in (("0", "clang's stacks"), ("2", "each stack distinct")):
        time, memory = series_by_name(), series_by_name()
        for size in sizes:
            run("enlarge", "clang.sps", size, new_frames, f"{size}.sps")
        for _ in range(rounds):
            for size in sizes:
                report = run(*SPS_TREE, f"{size}.sps")
                time[size].add(report.seconds)
                memory[size].add(report.peak_rss_bytes / 1e6)
        small, large = sizes
        results.at_most(f"`sps report --tree`, a million samples, {shape}", time[small], "s", 0.3)
        results.beside("time at ten million", time[large], "a million", time[small], "s", 11)
        results.beside("memory at ten million", memory[large], "a million", memory[small], "MB", 11)


def keys(results: Results, rounds: int) -> None:
    """A key press on a million samples"""
    run("sps", "record", "-o", "clang.sps", "--", *workloads.CLANG)
    for new_frames, shape in (("0", "clang's stacks"), ("2", "each stack distinct")):
        run("enlarge", "clang.sps", "1000000", new_frames, "large.sps")
        times = series_by_name()
        for _ in range(rounds):
            for line in run("key_press", "large.sps").output.splitlines():
                key, seconds = line.split("\t")
                times[key].add(1000 * float(seconds))
        slowest = sorted(times, key=lambda key: -statistics.median(times[key].values))
        for key in slowest[:3]:
            results.at_most(f"{shape}, slowest of {len(times)} keys: {key}", times[key], "ms", 50)
