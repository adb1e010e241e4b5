"""Sections about what sps takes: disk, memory and CPU time."""
import os
import pty
import re
import select
import termios
import time
from contextlib import ExitStack
from pathlib import Path

import workloads
from commands import SPS_RECORD, Command, Failure, run, running, sps_info
from figures import Results, Series, series_by_name

#: For measurements that take long and vary little.
FEW_ROUNDS = 3


def bytes_a_sample(target: Command) -> float:
    run(*SPS_RECORD, *target, statuses=(0, workloads.TIMED_OUT))
    return os.path.getsize("sps.data") / int(sps_info()["samples"])


def size(results: Results, rounds: int) -> None:
    """File size, names included"""
    clang, sqlite = Series(), Series()
    for _ in range(min(rounds, FEW_ROUNDS)):
        clang.add(bytes_a_sample(workloads.CLANG))
        sqlite.add(bytes_a_sample(["timeout", "10", *workloads.ENDLESS_SQLITE]))
    results.at_most("a sample of clang", clang, "bytes", 120)
    results.at_most("a sample of 10 s of sqlite3", sqlite, "bytes", 16)


def anonymous_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status))) * 1024 / 1e6


def peak_anonymous_megabytes(target: Command,
                             sps: Command = tuple(SPS_RECORD)) -> list[tuple[float, float]]:
    """The peak so far, by seconds since the start. The kernel keeps none, so it is polled."""
    peaks = [(0.0, 0.0)]
    start = time.monotonic()
    with running(*sps, *target) as recorder:
        while recorder.poll() is None:
            megabytes = anonymous_megabytes(recorder.pid)
            peaks.append((time.monotonic() - start, max(peaks[-1][1], megabytes)))
            time.sleep(0.002)
    if recorder.returncode not in (0, workloads.TIMED_OUT):
        raise Failure(f"sps record gave status {recorder.returncode}")
    return peaks


def memory(results: Results, rounds: int) -> None:
    """The recorder's peak memory, mapped files aside"""
    peak = series_by_name()
    for _ in range(min(rounds, FEW_ROUNDS)):
        peak["clang"].add(peak_anonymous_megabytes(workloads.CLANG)[-1][1])
        steady = peak_anonymous_megabytes(["timeout", "50", workloads.two_busy_threads()])
        for seconds in (2, 5, 20, 50):
            peak[str(seconds)].add(round(max(mb for at, mb in steady if at <= seconds), 1))
    results.at_most("recording clang", peak["clang"], "MB", 48)
    for short in (2, 5):
        results.beside(f"a steady workload, in {10 * short} s", peak[str(10 * short)],
                       f"in its first {short} s", peak[str(short)], "MB", 1)


def loss(results: Results, rounds: int) -> None:
    """Two busy threads at 10 kHz, without privileges"""
    lost, taken = Series(), Series()
    for _ in range(rounds):
        run("sps", "record", "-F", "10000", "-o", "open/fast.sps", "--", "timeout", "3",
            workloads.two_busy_threads(), statuses=(workloads.TIMED_OUT,), as_nobody=True)
        info = sps_info("open/fast.sps")
        lost.add(info["lost_samples"])
        taken.add(info["samples"])
    results.at_most(f"lost in the worst round, of {taken.show('samples')}",
                    Series([max(lost.values)]), "", 0)


def cpu_seconds_of(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid() gives


def read_screen_for(terminal: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


def percent_of_a_core_for_top(target: Command) -> float:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (50, 160))
    with running(*target) as busy, \
            running("env", "TERM=xterm", "sps-top", "-p", str(busy.pid), terminal=theirs) as top:
        read_screen_for(ours, 1)
        before = cpu_seconds_of(top.pid)
        read_screen_for(ours, 5)
        if top.poll() is not None:
            raise Failure(f"sps-top gave status {top.returncode}")
        used = cpu_seconds_of(top.pid) - before
    os.close(ours)
    os.close(theirs)
    return 100 * used / 5


def percent_of_a_core_for_agents(*services: Command) -> list[float]:
    """Each has its own, and all run at once."""
    with ExitStack() as stack:
        agents = []
        for index, (program, *arguments) in enumerate(services):
            name = f"svc{os.getpid()}x{index}"
            run("cp", run("which", program).output.strip(), name)
            stack.enter_context(running(f"./{name}", *arguments))
            agents.append(stack.enter_context(running(
                "sps", "record", "-F", "99", "--rotate", "10s", "--retain", "1M",
                "-o", f"{name}.sps", "--name", f"^{name}$")))
        time.sleep(5)
        before = [cpu_seconds_of(agent.pid) for agent in agents]
        time.sleep(10)
        if any(agent.poll() is not None for agent in agents):
            raise Failure("an agent has ended")
        after = [cpu_seconds_of(agent.pid) for agent in agents]
    return [100 * (end - start) / 10 for start, end in zip(before, after)]


def agent(results: Results, rounds: int) -> None:
    """An agent at 99 Hz"""
    deep, shallow, idle = Series(), Series(), Series()
    for _ in range(rounds):
        deep.add(*percent_of_a_core_for_agents(workloads.ENDLESS_SQLITE))
        beside_busy, beside_idle = percent_of_a_core_for_agents(["sha256sum", "/dev/zero"],
                                                                ["sleep", "99"])
        shallow.add(beside_busy)
        idle.add(beside_idle)
    results.at_most("beside a busy sqlite3", deep, "% of a core", 0.15)
    results.at_most("beside a busy sha256sum", shallow, "% of a core", 0.15)
    results.plain("beside an idle service", idle, "% of a core")


def top(results: Results, rounds: int) -> None:
    """sps-top"""
    share = Series()
    for _ in range(rounds):
        share.add(percent_of_a_core_for_top(workloads.ENDLESS_SQLITE))
    results.at_most("on a busy sqlite3, after its first second", share, "% of a core", 2)
