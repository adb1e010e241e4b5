"""Sections about several events in one recording."""
import json
from collections import Counter

from commands import ROOT, in_open_folder, run
from figures import Results, series_by_name


def record(*options: str, as_nobody: bool = False) -> None:
    run("rm", "-f", "sps.data")
    run("sps", "record", *options, "--", "./faulting", as_nobody=as_nobody)


def share(measure: str, function: str) -> float:
    table = json.loads(run("sps", "report", "--json", "--measure", measure).output)
    total = sum(row["total"] for row in table["rows"] if row["function"] == function)
    return float(100 * total / table["total"])


def miscounted_faults() -> int:
    counts: Counter[str] = Counter()
    for line in run("sps", "report", "--folded", "--measure", "page-faults").output.splitlines():
        stack, count = line.rsplit(" ", 1)
        if stack.endswith(";touch"):
            counts[stack.split(";")[-2]] += int(count)
    return abs(counts["fault_much"] - 60000) + abs(counts["fault_little"] - 20000)


@in_open_folder
def together(results: Results, rounds: int) -> None:
    """CPU time and page faults in one recording"""
    run("gcc", "-O2", str(ROOT / "bench/programs/faulting.c"), "-o", "faulting")
    functions = {"cpu-clock": "compute_much", "page-faults": "fault_much"}
    users = {"as this user": False, "without privileges": True}
    alone, both, errors = series_by_name(), series_by_name(), series_by_name()
    for _ in range(rounds):
        for event, function in functions.items():
            record("-e", event)
            alone[event].add(share(event, function))
        record("-e", "cpu-clock,page-faults")
        for event, function in functions.items():
            both[event].add(share(event, function))
        for user, as_nobody in users.items():
            record("-e", "cpu-clock,page-faults", "-c", "1", as_nobody=as_nobody)
            errors[user].add(miscounted_faults())
    for event, function in functions.items():
        results.beside(f"`{function}`, of {event}", both[event], "alone", alone[event], "%")
    for user in users:
        results.at_most(f"miscounted of 80,000 faults with `-c 1`, {user}", errors[user], "", 0)
