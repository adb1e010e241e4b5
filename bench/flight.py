"""Sections about the flight recorder, and about programs that profile themselves."""
import json
import re
import signal
import time
from pathlib import Path

from commands import PROGRAMS, ROOT, Failure, run, running, sps_info
from figures import Results, Series, series_by_name

LIBRARY = ROOT / "build/benchmarks/libsps"
WINDOW_SECONDS = 2
FEW_ROUNDS = 3
STRESS_STARTS = 1000
#: Higher rates can hang a virtual machine; `./dev test-vm stress` tries one.
STRESS_HZ = 10000


def build(compiler: str, source: Path, is_shared: bool = False) -> str:
    library = [f"{LIBRARY}/libsps.so", f"-Wl,-rpath,{LIBRARY}"] if is_shared else [
        f"{LIBRARY}/libsps.a"]
    run(compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}/libsps", str(source),
        *library, "-o", source.stem)
    return f"./{source.stem}"


def mean_megabytes(pid: int, seconds: float) -> float:
    """Memory rises between two compactions, so one look would say little."""
    looks = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        status = Path(f"/proc/{pid}/status").read_text()
        looks.append(sum(map(int, re.findall(r"RssAnon:\s*(\d+)", status))))
        time.sleep(0.01)
    return sum(looks) / len(looks) * 1024 / 1e6


def await_file(path: Path) -> None:
    deadline = time.monotonic() + 60
    while not path.exists():
        if time.monotonic() > deadline:
            raise Failure(f"{path} was not written")
        time.sleep(0.0005)


def windows(results: Results, rounds: int) -> None:
    """The flight recorder, while stacks, threads, labels and markers keep changing"""
    churn = build("gcc", PROGRAMS / "churn.c")
    series = series_by_name()
    dump = Path("flight.sps.1")
    for _ in range(min(rounds, FEW_ROUNDS)):
        dump.unlink(missing_ok=True)
        with running(churn) as target, \
                running("sps", "record", "--keep-last", f"{WINDOW_SECONDS}s", "-o", "flight.sps",
                        "-p", str(target.pid)) as recorder:
            memory = [mean_megabytes(recorder.pid, WINDOW_SECONDS) for _ in range(11)]
            asked = time.monotonic()
            recorder.send_signal(signal.SIGUSR2)
            await_file(dump)
            series["dump"].add(1000 * (time.monotonic() - asked))
        series["two"].add(memory[2])
        series["ten"].add(memory[10])
        series["cpu"].add(100 * sps_info(str(dump))["profiler"]["cpu_seconds"] / WINDOW_SECONDS)
    results.beside("memory after ten windows", series["ten"], "after two", series["two"], "MB",
                   1.05)
    results.plain("the recorder's CPU time", series["cpu"], "% of a core")
    results.plain("from SIGUSR2 to the file", series["dump"], "ms")


def own(results: Results, rounds: int) -> None:
    """A program that profiles itself"""
    starts = build("gcc", ROOT / "bench/programs/starts.c")
    series = series_by_name()
    for _ in range(rounds):
        first, later = map(float, run(starts).output.split())
        series["first"].add(first)
        series["later"].add(later)
        profiled = run("env", "SPS_PROFILE=profiles", f"LD_PRELOAD={LIBRARY}/libsps.so", "true")
        series["added"].add(1000 * (profiled.seconds - run("env", "true").seconds))
    results.plain("the first `sps_start`", series["first"], "ms")
    results.plain("a later `sps_start` and `sps_stop`", series["later"], "ms")
    results.plain("what `SPS_PROFILE` adds to a program's start and exit", series["added"], "ms")


def stress(results: Results, _rounds: int) -> None:
    """1,000 starts and stops at 10,000 Hz, among exceptions, longjmp, fork and dlopen"""
    program = build("g++", PROGRAMS / "stress.cc")
    run("gcc", "-shared", "-fPIC", str(PROGRAMS / "plugin.c"), "-o", "plugin.so")
    found = json.loads(run("env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0", program,
                           str(STRESS_HZ), str(STRESS_STARTS), "./plugin.so",
                           statuses=(0, 3)).output)
    results.at_most(f"label stacks that it never had, of {found['labelled']:,}",
                    Series([found["wrong"]]), "", 0)
    results.at_most("descriptors leaked", Series([found["new_descriptors"]]), "", 0)
    results.at_most("heap leaked a start", Series([found["new_heap_bytes"] // STRESS_STARTS]),
                    "bytes", 0)
