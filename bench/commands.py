"""Runs and times commands, in the benchmark's working folder."""
import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
NOBODY = 65534

Command = Sequence[str]
T = TypeVar("T")


class Failure(Exception):
    pass


@dataclass
class Run:
    start: float
    end: float
    #: With the children that it waited for.
    cpu_seconds: float
    peak_rss_bytes: int
    output: str

    @property
    def seconds(self) -> float:
        return self.end - self.start


def unprivileged(*command: str) -> tuple[str, ...]:
    """As `nobody`, if the benchmark runs as root."""
    prefix = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
    return (*prefix, *command) if os.geteuid() == 0 else command


def in_open_folder(section: Callable[[T, int], None]) -> Callable[[T, int], None]:
    """Runs a section where `nobody` may write too."""
    @functools.wraps(section)
    def moved(results: T, rounds: int) -> None:
        with chdir("open"):
            section(results, rounds)
    return moved


def run(*command: str, statuses: Sequence[int] = (0,), as_nobody: bool = False) -> Run:
    if as_nobody:
        command = unprivileged(*command)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        end = time.monotonic()
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in statuses:
            message = errors.read().decode(errors="replace").strip()
            raise Failure(f"`{' '.join(command)}` gave status {child.returncode}: {message}")
        return Run(start, end, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024,
                   output.read().decode(errors="replace"))


@contextmanager
def running(*command: str, terminal: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as child:
        try:
            yield child
        finally:
            child.kill()


def sps_info(path: str = "sps.data") -> Any:
    return json.loads(run("sps", "info", "--json", path).output)


def perf_record(stack_bytes: int | None = None, output: str = "perf.data") -> Command:
    call_graph = f"dwarf,{stack_bytes}" if stack_bytes else "dwarf"
    scope = [] if os.geteuid() == 0 else ["--all-user", "--user-callchains"]
    return ["perf", "record", *scope, "-e", "cpu-clock", "-F", "997", "--call-graph", call_graph,
            "-o", output, "--"]


SPS_RECORD = ["sps", "record", "--"]
SPS_TREE = ["sps", "report", "--tree"]
PERF_TREE = ["perf", "report", "--stdio", "--no-inline"]
LARGEST_COPY = 65528


@dataclass
class Session:
    """What one recording and its report cost."""
    start_delay: float
    target_seconds: float
    exit_to_report: float
    own_cpu_seconds: float


def session(recorder: Command, target: Command, reporter: Command | None = None) -> Session:
    # Otherwise the recorder would spend time on deleting an earlier run's file.
    for earlier in (*Path().glob("sps.data*"), *Path().glob("perf.data*")):
        earlier.unlink()
    # The first to open an event waits for the kernel to turn its hooks on. They stay on for a
    # second after the last is closed, which would favour whoever comes next.
    time.sleep(1.2)
    runs = [run(*recorder, "stamp", "stamp.txt", *target)]
    if reporter:
        runs.append(run(*reporter))
    start, end, target_cpu, _peak = map(float, Path("stamp.txt").read_text().split())
    return Session(start - runs[0].start, end - start,
                   runs[0].end - end + sum(later.seconds for later in runs[1:]),
                   sum(each.cpu_seconds for each in runs) - target_cpu)
