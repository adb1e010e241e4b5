"""Sections about whether all of the time is shown, and in the right place."""
import functools
import json
import os
import re
import shutil
import statistics
import time
from pathlib import Path

from commands import (PROGRAMS, ROOT, Command, Failure, Run, in_open_folder, run, running, sps_info,
                      unprivileged)
from figures import Results, Series, number, print_table, series_by_name
from footprint import FEW_ROUNDS, cpu_seconds_of

PROFILE = "open/accounting.sps"
SOURCES = ("perf", "ptrace")
KNOWN_SHARES = (50, 30, 15, 5)
PERIOD_NS = 10**9 // 997


@functools.cache
def built(name: str, folder: Path = PROGRAMS) -> str:
    run("gcc", "-O2", "-pthread", str(folder / f"{name}.c"), "-o", name)
    return f"./{name}"


def recorder(source: str) -> Command:
    for earlier in Path().glob(f"{PROFILE}*"):
        earlier.unlink()
    refusal = [built("refuse"), "perf"] if source == "ptrace" else []
    return [*refusal, "sps", "record", "-o", PROFILE]


def record(*arguments: str, source: str = "perf", as_nobody: bool = True) -> Run:
    return run(*recorder(source), *arguments, as_nobody=as_nobody)


def folded_report(*options: str) -> str:
    return run("sps", "report", "--folded", *options, PROFILE).output


def count(folded: str, pattern: str = "") -> int:
    lines = (line.rpartition(" ") for line in folded.splitlines())
    return sum(int(weight) for stack, _, weight in lines if re.search(pattern, stack))


def percent(folded: str, pattern: str) -> float:
    return 100 * count(folded, pattern) / max(count(folded), 1)


def points_from_thirds(kernel: str) -> float:
    folded = folded_report("--wall")
    parts = (r";computes(?!.*\[kernel])", r";sleeps;.*\[blocked", kernel)
    return max(abs(percent(folded, part) - 100 / 3) for part in parts)


def percent_from_lifetimes(own: str) -> float:
    folded = folded_report("--wall")
    threads = set(re.findall(r"^\w+;", own, re.MULTILINE))
    return max(100 * abs(count(folded, f"^{name}") / count(own, name) - 1) for name in threads)


def wall(results: Results, rounds: int) -> None:
    """Wall time"""
    rates = {"perf": "997", "ptrace": "997"}
    worst = series_by_name()
    for _ in range(rounds):
        for source, hz in rates.items():
            record("--wall", "-F", hz, built("waits"), source=source)
            worst[f"thirds {source}"].add(points_from_thirds(r"\[kernel]$"))
            own = record("--wall", "-F", hz, built("crowd"), source=source).output
            worst[f"lifetimes {source}"].add(percent_from_lifetimes(own))
        if os.geteuid() == 0:
            record("--wall", built("waits"), as_nobody=False)
            worst["root"].add(points_from_thirds(r";calls_kernel;.*\[kernel]$"))
    for source, hz in rates.items():
        results.at_most(f"`waits.c`, {source} at {hz} Hz: the part furthest from a third",
                        worst[f"thirds {source}"], "points", 5)
        results.at_most(f"`crowd.c`, {source} at {hz} Hz: the thread furthest from its lifetime",
                        worst[f"lifetimes {source}"], "%", 2)
    if worst["root"].values:
        results.at_most("`waits.c` as root, with kernel time under `calls_kernel`", worst["root"],
                        "points", 5)
    else:
        results.skip("kernel stacks, which need root")


def sleepers(results: Results, rounds: int) -> None:
    """Wall time of 1,000 sleeping threads"""
    with running(*unprivileged(built("sleepers"), "1000")) as target:
        while len(os.listdir(f"/proc/{target.pid}/task")) <= 1000:
            if target.poll() is not None:
                raise Failure("cannot start 1,000 threads")
            time.sleep(0.01)
        for source in SOURCES:
            cost = series_by_name()
            for _ in range(min(rounds, FEW_ROUNDS)):
                attach = unprivileged(*recorder(source), "--wall", "-p", str(target.pid))
                with running(*attach) as sps:
                    time.sleep(1)
                    first, size = cpu_seconds_of(sps.pid), os.path.getsize(PROFILE)
                    time.sleep(5)
                    cost["core"].add(100 * (cpu_seconds_of(sps.pid) - first) / 5)
                    cost["file"].add((os.path.getsize(PROFILE) - size) / 5 / 1000)
                    cost["attach"].add(1000 * first)
            results.at_most(f"{source}: after the first second", cost["core"], "% of a core", 2)
            results.plain(f"{source}: CPU time of the first second", cost["attach"], "ms")
            results.plain(f"{source}: growth of the file", cost["file"], "kB/s")


def unsampled(results: Results, rounds: int) -> None:
    """CPU time that gives no samples, without privileges"""
    scripts = {"`dd`": "dd if=/dev/zero of=/dev/null bs=1M count=30000",
               "2,000 short commands": "for i in {1..2000}; do /bin/true; done"}
    for name, script in scripts.items():
        error, share = Series(), Series()
        for _ in range(rounds):
            times = record("env", "LC_ALL=C", "bash", "-c", f"{script}; times").output
            truth = sum(map(float, re.findall(r"m([\d.]+)s", times)))
            info = sps_info(PROFILE)
            error.add(100 * abs(info["cpu_seconds"] / truth - 1))
            share.add(100 * info["unsampled_cpu_seconds"] / info["cpu_seconds"])
        results.at_most(f"{name}: `cpu_seconds` from `getrusage`", error, "%", 10)
        results.plain(f"{name}: shown as unsampled", share, "%")


def ptrace(results: Results, rounds: int) -> None:
    """The target's run time where perf events are refused"""
    shutil.copy(shutil.which("stamp") or "stamp", "bin")
    shutil.copy(PROGRAMS / "queries.sql", ".")
    target = ["stamp", "open/stamp.txt", "sqlite3", ":memory:", ".read queries.sql"]
    stolen = built("stolen", ROOT / "bench/programs")
    seconds, held_up = series_by_name(), Series()
    for _ in range(rounds):
        alone = float(run(stolen, as_nobody=True).output)
        held_up.add(float(record(stolen, source="ptrace").output) - alone)
        for name, prefix in (("alone", []), ("sps", recorder("ptrace"))):
            run(*prefix, *target, as_nobody=True)
            start, end, *_ = map(float, Path("open/stamp.txt").read_text().split())
            seconds[name].add(end - start)
    results.at_most("time that a busy loop is held up", held_up, "%", 3)
    results.beside("sqlite3", seconds["sps"], "alone", seconds["alone"], "s", 1.03)


def record_shares(period_ns: int, source: str, hz: int = 997) -> None:
    record("-F", str(hz), built("shares"), str(period_ns), "2",
           source=source)


def intervals(_: Results, rounds: int) -> None:
    """Microseconds between the samples of a busy thread"""
    rows = []
    for source in SOURCES:
        gaps: list[float] = []
        for _round in range(rounds):
            record_shares(10**8, source)
            times = sorted(map(float, run("sample_times", PROFILE).output.split()))
            gaps += (1e6 * (later - earlier) for earlier, later in zip(times, times[1:]))
        cuts = statistics.quantiles(gaps, n=1000, method="inclusive")
        figures = (len(gaps), statistics.mean(gaps), cuts[9], cuts[499], cuts[989], cuts[998],
                   max(gaps))
        rows.append([source, *map(number, figures)])
    print_table(["source", "intervals", "mean", "1%", "median", "99%", "99.9%", "longest"], rows)


def shares(_: Results, rounds: int) -> None:
    """Measured shares of four functions, in 2 s"""
    rows = []
    for source, hz, period in (("perf", 997, 10**8), ("perf", 997, 10**7), ("perf", 997, 10**6),
                               ("perf", 997, PERIOD_NS), ("perf", 1000, 10**6),
                               ("ptrace", 125, 10**8), ("ptrace", 125, PERIOD_NS),
                               ("ptrace", 125, 10**6)):
        measured = {share: Series() for share in KNOWN_SHARES}
        for _round in range(min(rounds, FEW_ROUNDS)):
            record_shares(period, source, hz)
            folded = folded_report()
            for share, series in measured.items():
                series.add(percent(folded, rf";takes_{share}\b"))
        rows.append([source, str(hz), f"{period / 1e6:.4g} ms",
                     *(series.show("") for series in measured.values())])
    print_table(["source", "`-F`", "period", *(f"true {share}%" for share in KNOWN_SHARES)], rows)


@in_open_folder
def young(results: Results, rounds: int) -> None:
    """Short threads and crowds, without privileges"""
    for name in ("brood", "throng"):
        run("gcc", "-O2", "-pthread", str(PROGRAMS / f"{name}.c"), "-o", name)
    shown = series_by_name()
    for _ in range(rounds):
        for name, part, arguments in (("the parent of threads of 20 µs", 0, "thread 300 20"),
                                      ("processes of 0.4 ms", 1, "fork 100 400"),
                                      ("threads of 0.4 ms", 1, "thread 100 400")):
            truth = run("sps", "record", "--", "./brood", *arguments.split(), "1000",
                        as_nobody=True).output.split()
            shown[f"{name}: shown of the true time"].add(
                100 * nanoseconds_in(("in_parent", "in_child")[part]) / 1e6 / float(truth[part]))
        run("sps", "record", "--", "./throng", "1000", "4000", as_nobody=True)
        info, first = sps_info(), nanoseconds_in("first")
        shown["1,000 busy threads: a true share of 75%"].add(
            100 * first / (first + nanoseconds_in("second")))
        shown["1,000 busy threads: unsampled"].add(
            100 * info["unsampled_cpu_seconds"] / info["cpu_seconds"])
    for figure, series in shown.items():
        results.plain(figure, series, "%")


def nanoseconds_in(function: str) -> int:
    rows = json.loads(run("sps", "report", "--json").output)["rows"]
    return sum(row["total"] for row in rows if row["function"] == function)
