"""Sections about dumps, and about locks and their holders."""
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from commands import PROGRAMS, ROOT, Failure, run, running
from figures import Results, Series
from flight import build

THREADS = 1000
CONTENTION = ROOT / "bench/programs/contention.c"
WAITS_A_SECOND = 100_000
TRIAL_STEPS = 5000


@contextmanager
def crowd(threads: int) -> Iterator[str]:
    """The pid of a program with that many threads asleep."""
    with running(build("gcc", PROGRAMS / "stuck.c"), "crowd", str(threads)) as program:
        while len(list(Path(f"/proc/{program.pid}/task").iterdir())) < threads + 2:
            if program.poll() is not None:
                raise Failure("the program could not start its threads")
            time.sleep(0.05)
        yield str(program.pid)


def dump(results: Results, rounds: int) -> None:
    """A dump of 1,000 threads"""
    has_gdb = shutil.which("gdb")
    if not has_gdb:
        results.skip("gdb, which is not installed")
    ours, theirs = Series(), Series()
    with crowd(THREADS) as pid:
        for _ in range(rounds):
            ours.add(run("sps", "dump", pid).seconds)
            if has_gdb:
                theirs.add(run("gdb", "-batch", "-ex", "thread apply all bt",
                               "-p", pid).seconds)
    results.beside("the stacks of 1,000 threads", ours, "gdb", theirs, "s", 0.1)


def error_of_sleeper(program: str) -> float:
    truth = float(run("sps", "record", "--wall", "--", program, "sleeper").output)
    top = json.loads(run("sps", "report", "--locks", "--json").output)["rows"][0]
    if top["lock"] != "hot":
        raise Failure(f"the first lock is {top['lock']}")
    blamed: int = sum(each["total"] for each in top["holders"]
                      if each["function"] == "nap_with_lock")
    return 100 * abs(blamed / int(top["total"]) - truth)


def holders(results: Results, rounds: int) -> None:
    """Who holds a lock"""
    for compiler, way in ("gcc", "glibc's owner field"), ("musl-gcc", "the waker, under musl"):
        program, errors = build(compiler, CONTENTION), Series()
        for _ in range(rounds):
            errors.add(error_of_sleeper(program))
        results.at_most(f"error in the share of a holder that sleeps, by {way}", errors,
                        "points", 10)


def handovers(results: Results, rounds: int) -> None:
    """What `--wall` costs a program with 100,000 lock waits a second"""
    program = build("gcc", CONTENTION)

    def rate_and_time(steps: int, *recorder: str) -> tuple[float, float]:
        rate, seconds = run(*recorder, program, "fast", str(steps)).output.split()
        return float(rate), float(seconds)

    idle, busy = (1 / rate_and_time(steps, "sps", "record", "--")[0] for steps in (0, TRIAL_STEPS))
    steps = max(round(TRIAL_STEPS * (1 / WAITS_A_SECOND - idle) / (busy - idle)), 0)
    perf = ("perf", "record", "-q", "-e", "cpu-clock", "-F", "997")
    rates, plain, wall, perf_plain, perf_switches = (Series() for _ in range(5))
    for _ in range(rounds):
        rate, seconds = rate_and_time(steps, "sps", "record", "--")
        rates.add(rate)
        plain.add(seconds)
        wall.add(rate_and_time(steps, "sps", "record", "--wall", "--")[1])
        perf_plain.add(rate_and_time(steps, *perf, "--")[1])
        perf_switches.add(rate_and_time(steps, *perf, "--switch-events", "--")[1])
    results.plain("waits a second", rates, "")
    results.beside("its time under `--wall`", wall, "without `--wall`", plain, "s", 1.05)
    results.beside("the floor: under `perf record --switch-events`", perf_switches,
                   "without the option", perf_plain, "s")
