"""Sections about dumps, and about locks and their holders."""
import json
import shutil
import time
from pathlib import Path

from commands import PROGRAMS, ROOT, Failure, run, running
from figures import Results, Series
from flight import build

THREADS = 1000


def dump(results: Results, rounds: int) -> None:
    """A dump of 1,000 threads"""
    has_gdb = shutil.which("gdb")
    if not has_gdb:
        results.skip("gdb, which is not installed")
    ours, theirs = Series(), Series()
    with running(build("gcc", PROGRAMS / "stuck.c"), "crowd", str(THREADS)) as program:
        while len(list(Path(f"/proc/{program.pid}/task").iterdir())) < THREADS + 2:
            if program.poll() is not None:
                raise Failure("the program could not start its threads")
            time.sleep(0.05)
        for _ in range(rounds):
            ours.add(run("sps", "dump", str(program.pid)).seconds)
            if has_gdb:
                theirs.add(run("gdb", "-batch", "-ex", "thread apply all bt",
                               "-p", str(program.pid)).seconds)
    results.beside("the stacks of 1,000 threads", ours, "gdb", theirs, "s", 0.1)


def holders(results: Results, rounds: int) -> None:
    """Who holds a lock, and what it costs to find out"""
    program = build("gcc", ROOT / "bench/programs/contention.c")
    errors, rates, plain, wall = Series(), Series(), Series(), Series()
    for _ in range(rounds):
        truth = float(run("sps", "record", "--wall", "--", program, "sleeper").output)
        top = json.loads(run("sps", "report", "--locks", "--json").output)["rows"][0]
        if top["lock"] != "hot":
            raise Failure(f"the first lock is {top['lock']}")
        blamed = sum(each["total"] for each in top["holders"]
                     if each["function"] == "nap_with_lock")
        errors.add(100 * abs(blamed / top["total"] - truth))
        rate, seconds = map(float, run("sps", "record", "--", program, "fast").output.split())
        rates.add(rate)
        plain.add(seconds)
        wall.add(float(run("sps", "record", "--wall", "--", program, "fast").output.split()[1]))
    results.at_most("error in the share of a holder that sleeps", errors, "points", 10)
    results.plain("lock waits a second, of the next program", rates, "")
    results.beside("its time under `--wall`", wall, "without `--wall`", plain, "s", 1.05)
