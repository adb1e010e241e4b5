"""Python and numpy by turns. Writes down how long that took, and its and its parent's CPU time."""
import json
import os
import time
from importlib import import_module
from pathlib import Path

numpy = import_module("numpy")


def in_python(count: int) -> int:
    return sum(number * number % 7 for number in range(count))


def in_numpy(size: int) -> float:
    values = numpy.sin(numpy.arange(size, dtype=float))
    rows = numpy.sort(values).reshape(50, -1)
    return float(numpy.apply_along_axis(lambda row: row @ row, 1, rows).sum())


def cpu_of_parent() -> float:
    files = Path(f"/proc/{os.getppid()}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


before, start = cpu_of_parent(), time.monotonic()
for turn in range(1500):
    in_python(10000 + turn)
    in_numpy(10000)
Path("arrays.json").write_text(json.dumps({
    "seconds": time.monotonic() - start, "own": time.process_time(),
    "parent_before": before, "parent_after": cpu_of_parent()}))
