"""Sections about Python programs."""
import re
import shutil
from pathlib import Path

from commands import PROGRAMS, ROOT, SPS_RECORD, run, session
from figures import Results, Series, series_by_name

PYTHON = "/usr/bin/python3"
ARRAYS = [PYTHON, str(ROOT / "bench/programs/arrays.py")]
CHAIN = re.compile(r"(<module>;chains;)?turns"
                   r"(;a1(;a2(;a3)?)?|;b1(;b2(;b3)?)?|;C.__init__(;C.c2(;c3)?)?|;rounds)?")


def arrays_figures() -> list[float]:
    return [float(word) for word in Path("arrays.txt").read_text().split()]


def cost(results: Results, rounds: int) -> None:
    """Python with numpy, at 997 Hz"""
    spy = shutil.which("py-spy") or shutil.which("py-spy", path=ROOT / "build/py-spy/bin")
    if not spy:
        results.skip("py-spy: it is not installed")
    slowdown, own = series_by_name(), series_by_name()
    for _ in range(rounds):
        run(*ARRAYS)
        alone = arrays_figures()[0]
        own["sps"].add(1000 * session(SPS_RECORD, ARRAYS).own_cpu_seconds)
        slowdown["sps"].add(arrays_figures()[0] / alone)
        run("drain", *ARRAYS)
        slowdown["floor"].add(arrays_figures()[0] / alone)
        if spy:
            # It may fail to reap its child, so that tells its CPU time.
            run(spy, "record", "-r", "997", "-f", "raw", "-o", "spy.txt", "--", *ARRAYS,
                statuses=(0, 1))
            seconds, spy_seconds = arrays_figures()
            slowdown["py-spy"].add(seconds / alone)
            own["py-spy"].add(1000 * spy_seconds)
    results.at_most("the target's time, as a ratio to that alone", slowdown["sps"], "", 1.03)
    results.beside("the same", slowdown["sps"], "drain and discard", slowdown["floor"], "")
    results.beside("the same", slowdown["sps"], "py-spy", slowdown["py-spy"], "")
    results.beside("the profiler's own CPU time", own["sps"], "py-spy", own["py-spy"], "ms", 1 / 4)


def judge_chains() -> tuple[int, float]:
    """The impossible samples, and the percentage of all that have no Python frame."""
    impossible = native = total = 0
    for line in run("sps", "report", "--folded", "open/sps.data").output.splitlines():
        stack, count = line.rsplit(" ", 1)
        chain = ";".join(re.findall(r";([^;]*) \(scenes\.py\)", stack))
        total += int(count)
        native += int(count) * (not re.search(r"\.py\)|<frozen ", stack))
        if re.search(r"(^|;)(turns|[abc]\d|C\.)", chain) and not CHAIN.fullmatch(chain):
            impossible += int(count)
    return impossible, 100 * native / total


def chains(results: Results, rounds: int) -> None:
    """Python's alternating call chains, without privileges (one run each)"""
    shutil.copy(PROGRAMS / "scenes.py", "open")
    for name, amounts, limit in (("one thread", ("21",), 2), ("four threads", ("5.25", "4"), 5)):
        run("sps", "record", "-o", "open/sps.data", "--", PYTHON, "open/scenes.py", "chains",
            *amounts, as_nobody=True)
        impossible, native = judge_chains()
        results.at_most(f"{name}: impossible stacks in 20,000", Series([impossible]), "", 0)
        results.at_most(f"{name}: samples without Python frames", Series([native]), "%", limit)
