"""How often `sps diff` finds a small slowdown, and how often it raises a false alarm.

A round is one trial of each: it records five runs of two seconds three times, twice as they are and
once with a function that has half of the time made 5% slower.
"""
import json
import statistics
from collections.abc import Callable
from typing import Any

from commands import ROOT, Command, run
from figures import Results, Series, print_table

RUNS = 5
SLOWDOWN = 1.05
LEAST_FOUND = 18 / 20
MOST_ALARMS = 1 / 100

Sides = dict[str, Command]


def sides() -> Sides:
    run("gcc", "-O2", "-g", str(ROOT / "bench/programs/halves.c"), "-o", "halves")
    trial_steps = 10**8
    seconds = statistics.median(run("./halves", str(trial_steps), "0").cpu_seconds
                                for _ in range(RUNS))
    steps = round(trial_steps / seconds)
    same = ["./halves", str(steps), str(steps)]
    return {"again": same, "old": same,
            "slower": ["./halves", str(round(steps * SLOWDOWN)), str(steps)]}


def record_in_batches(commands: Sides) -> None:
    for side, command in commands.items():
        run("sps", "record", "--repeat", str(RUNS), "-o", side, "--", *command)


def record_in_turns(commands: Sides) -> None:
    for number in range(RUNS):
        for side, command in commands.items():
            run("sps", "record", "-o", f"{side}.{number}", "--", *command)
    for side in commands:
        run("sps", "merge", "-o", side, *(f"{side}.{number}" for number in range(RUNS)))


def diff(new: str) -> Any:
    return json.loads(run("sps", "diff", "--json", "old", new).output)


def measure(record: Callable[[Sides], None], results: Results, rounds: int) -> None:
    commands = sides()
    found = alarms = 0
    margins = Series()
    for _ in range(rounds):
        record(commands)
        rows = {row["function"]: row for row in diff("slower")["rows"]}
        found += rows["first_half"]["verdict"] == "more"
        equal = diff("again")
        total = equal["total"]
        alarms += any(row["verdict"] != "unsure" for row in (total, *equal["rows"]))
        margins.add(100 * (total["high"] - total["low"]) / 2 / total["old"])
    print_table(["figure", "sps", "target", "verdict"], [
        ["slowdowns found", f"{found} of {rounds}", "≥ 18 of 20",
         results.verdict(found >= LEAST_FOUND * rounds)],
        ["alarms between equal runs", f"{alarms} of {rounds}", "≤ 1 of 100",
         results.verdict(alarms <= MOST_ALARMS * rounds)],
        ["margin of the total", margins.show("%"), "", ""],
    ])


def repeats(results: Results, rounds: int) -> None:
    """A 5% slowdown of half of the time, with `--repeat 5` (30 s a round)"""
    measure(record_in_batches, results, rounds)


def turns(results: Results, rounds: int) -> None:
    """The same, with the sides recorded in turns and merged (30 s a round)"""
    measure(record_in_turns, results, rounds)
