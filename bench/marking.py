"""Sections about labels and markers."""
import re
import time
from pathlib import Path

from commands import PROGRAMS, ROOT, Failure, run, running, sps_info
from figures import Results, Series, series_by_name
from flight import build


def costs(*command: str) -> dict[str, float]:
    return {name: float(cost) for name, cost in map(str.split, run(*command).output.splitlines())}


def count_extras(results: Results) -> None:
    marking = build("gcc", PROGRAMS / "marking.c", is_shared=True)
    with running(marking, "idle") as program:
        folder = Path(f"/proc/{program.pid}")
        while "\nState:\tS" not in (status := (folder / "status").read_text()):
            if program.poll() is not None:
                raise Failure(f"{marking} has ended")
            time.sleep(0.01)
        threads = len(list((folder / "task").iterdir()))
        handlers = int(re.findall(r"SigCgt:\t(\w+)", status)[0], 16).bit_count()
        others = run("pgrep", "-P", str(program.pid), statuses=(0, 1)).output + run(
            "pgrep", "-f", f"libsps-helper [a-z]+ {program.pid}$", statuses=(0, 1)).output
    results.at_most("extra threads, processes and signal handlers, with no recorder",
                    Series([threads - 1 + len(others.split()) + handlers]), "", 0)


def labels(results: Results, rounds: int) -> None:
    """What labels and markers add to a call"""
    program = build("gcc", ROOT / "bench/programs/label_cost.c", is_shared=True)
    alone, recorded = series_by_name(), series_by_name()
    burst = build("gcc", ROOT / "bench/programs/marker_burst.c", is_shared=True)
    dropped, dropped_in_burst = Series(), Series()
    for _ in range(rounds):
        for name, cost in costs(program).items():
            alone[name].add(cost)
        for name, cost in costs("sps", "record", "--", program).items():
            recorded[name].add(cost)
        dropped.add(sps_info()["lost_markers"])
        run("sps", "record", "--", burst)
        dropped_in_burst.add(sps_info()["lost_markers"])
    results.at_most("`SPS_LABEL`", alone["label"], "ns", 2)
    results.plain("`SPS_LABEL_TEXT`, with 9 bytes of text", alone["label_text"], "ns")
    results.at_most("`sps_mark`, with no recorder", alone["mark"], "ns", 2)
    results.at_most("`SPS_SPAN`, with no recorder", alone["span"], "ns", 2)
    results.at_most("`sps_mark`, with a recorder", recorded["mark"], "ns", 60)
    results.plain("`SPS_SPAN`, both ends, with a recorder", recorded["span"], "ns")
    results.plain("markers dropped meanwhile, of a million", dropped, "")
    results.at_most("spans dropped at 500,000 a second, in the worst round",
                    Series([max(dropped_in_burst.values)]), "", 0)
    count_extras(results)


def share_elsewhere(*filters: str) -> float:
    lines = run("sps", "report", "--folded", *filters).output.splitlines()
    counts = [(stack, int(count)) for stack, count in (line.rsplit(" ", 1) for line in lines)]
    return (100 * sum(count for stack, count in counts if ";evict" not in stack)
            / sum(count for _, count in counts))


def stall(results: Results, rounds: int) -> None:
    """One slow request among 600, in examples/event_loop.c"""
    program = build("gcc", ROOT / "examples/event_loop.c")
    whole, filtered = Series(), Series()
    for _ in range(rounds):
        run("sps", "record", "--", program)
        whole.add(share_elsewhere())
        filtered.add(share_elsewhere("--marker", "request", "--longer-than", "50ms"))
    results.plain("samples outside the function at fault", whole, "%")
    results.at_most("the same, with `--marker request --longer-than 50ms`", filtered, "%", 10)
