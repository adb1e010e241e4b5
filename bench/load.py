"""Sections about programs that are hard on a profiler, and about long runs."""
import os
import pty
import signal
import statistics
import termios
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from commands import PROGRAMS, Failure, run, running, sps_info
from figures import Results, Series, number, series_by_name
from footprint import FEW_ROUNDS, anonymous_megabytes, read_screen_for

#: What to run, and the function in which its time goes.
LOADS = {
    "5,000 threads": ("threads", "5000", "in_thread"),
    "10,000 short processes": ("processes", "10000", "in_process"),
    "1,000 libraries": ("libraries", "1000", "in_library"),
    "10,000 frames": ("frames", "10000", "frames"),
    "a JIT that writes code for 20 s": ("jit", "20000", "generated_"),
    "20 s of stacks that never repeat": ("novelty", "20000", "left"),
}
MEMORY_LIMIT_MB = 256
NOVELTY_LIMIT_MB = 64
CHURN_MINUTES = float(os.environ.get("SPS_CHURN_MINUTES", 20))


def build_load() -> None:
    source = str(PROGRAMS / "load.c")
    run("gcc", "-O1", "-g", source, "-o", "load")
    run("gcc", "-O1", "-g", "-shared", "-fPIC", "-DPLUGIN", source, "-o", "plugin.so")


def record_peak(*arguments: str) -> float:
    peak = 0.0
    with running("sps", "record", *arguments) as recorder:
        while recorder.poll() is None:
            peak = max(peak, anonymous_megabytes(recorder.pid))
            time.sleep(0.02)
    if recorder.returncode:
        raise Failure(f"sps record gave status {recorder.returncode}")
    return peak


def loads(results: Results, rounds: int) -> None:
    """Programs that are hard on a profiler"""
    build_load()
    for name, (load, count, function) in LOADS.items():
        figures = series_by_name()
        for _ in range(min(rounds, 2)):
            figures["peak"].add(record_peak("--", "./load", load, count))
            info = sps_info()
            figures["samples"].add(info["samples"])
            figures["lost"].add(info["lost_samples"])
            figures["whole"].add(100 * (info["stacks"]["complete"] + info["stacks"]["joined"]
                                        + info["stacks"]["guessed"]) / info["samples"])
            if function not in run("sps", "report", "--min", "0").output:
                raise Failure(f"the profile of {name} lacks {function}")
            for library in Path().glob("lib-*.so"):
                library.unlink()
        limit = NOVELTY_LIMIT_MB if load == "novelty" else MEMORY_LIMIT_MB
        results.at_most(f"{name}: peak memory", figures["peak"], "MB", limit)
        results.plain(f"lost, beside {figures['samples'].show('samples')}", figures["lost"], "")
        results.plain("stacks that reach their root", figures["whole"], "%")


def profiler_cost(*command: str) -> tuple[float, float]:
    """Milliseconds of CPU time, and megabytes at the peak."""
    run("sps", *command)
    cost = sps_info()["profiler"]
    return cost["cpu_seconds"] * 1e3, cost["peak_rss_bytes"] / 1e6


def growth(results: Results, rounds: int) -> None:
    """Many mappings, many traced threads, and stacks that never repeat"""
    build_load()
    run("gcc", "-O1", "-g", "-pthread", "-D_GNU_SOURCE", "-finstrument-functions",
        str(PROGRAMS / "traced.c"), "-o", "traced", "-ldl")
    figures = series_by_name()
    for _ in range(min(rounds, FEW_ROUNDS)):
        for size, scale in (("small", 1), ("large", 10)):
            mapping = ("./load", "mappings", str(6000 * scale))
            figures[f"mappings {size}"].add(profiler_cost("record", "--", *mapping)[0])
            threading = ("./traced", "threads", str(250 * scale), "500")
            figures[f"threads {size}"].add(profiler_cost("trace", "--", *threading)[1])
        for seconds in (4, 20):
            figures[f"{seconds} s"].add(record_peak("--", "./load", "novelty", f"{seconds}000"))
    results.beside("CPU time for 60,000 mappings of code", figures["mappings large"], "6,000",
                   figures["mappings small"], "ms", 12)
    results.beside("peak memory in a trace of 20,000 threads", figures["threads large"], "2,000",
                   figures["threads small"], "MB", 1.5)
    results.beside("peak memory in 20 s of stacks that never repeat", figures["20 s"], "in 4 s",
                   figures["4 s"], "MB", 1.5)


def part(values: list[float], index: int, count: int) -> list[float]:
    return values[len(values) * index // count:len(values) * (index + 1) // count]


def churn(results: Results, rounds: int) -> None:
    """Twenty minutes of new processes, threads, libraries and generated code, once"""
    build_load()
    seconds = 60 * CHURN_MINUTES
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (50, 160))
    # sps-top grows until its store of samples is full. At this rate that takes three minutes.
    target = ("-F", "4999", "--", "./load", "churn", f"{(seconds + 5) * 1000:.0f}")
    commands = {"sps record": ("sps", "record", *target),
                "--keep-last 30s": ("sps", "record", "--keep-last", "30s", "-o", "last", *target),
                "sps-top": ("env", "TERM=xterm", "sps-top", *target)}
    memory, descriptors = defaultdict(list), defaultdict(list)
    with ExitStack() as stack:
        recorders = {name: stack.enter_context(running(*command, terminal=theirs))
                     for name, command in commands.items()}
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            read_screen_for(ours, 1)
            for name, recorder in recorders.items():
                if recorder.poll() is not None:
                    raise Failure(f"{name} gave status {recorder.returncode}")
                memory[name].append(anonymous_megabytes(recorder.pid))
                descriptors[name].append(float(len(os.listdir(f"/proc/{recorder.pid}/fd"))))
        read_screen_for(ours, 7)
        recorders["sps-top"].send_signal(signal.SIGTERM)
        while any(recorder.poll() is None for recorder in recorders.values()):
            read_screen_for(ours, 0.1)
    os.close(ours)
    os.close(theirs)
    for name in commands:
        tenths = (statistics.mean(part(memory[name], i, 10)) for i in range(10))
        print(f"{name}, MB in each tenth of the run: {', '.join(map(number, tenths))}\n")
        for what, values, unit in (("memory", memory, "MB"), ("descriptors", descriptors, "")):
            second, last = (Series([statistics.mean(part(values[name], i, 4))]) for i in (1, 3))
            results.beside(f"{name}: mean {what}, last quarter", last, "second quarter", second,
                           unit, 1.1)
    results.plain("processes in the whole recording", Series([sps_info()["processes"]]), "")
