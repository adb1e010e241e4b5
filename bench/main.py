"""Measures sps beside its peers, and prints Markdown. `./dev bench` builds sps and runs this."""
import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import accounting
import comparing
import events
import exporting
import flight
import footprint
import heap
import interpreting
import java
import latency
import load
import locks
import marking
import optimising
import page
import sizes
import tracing
import unwinding
from commands import NOBODY, ROOT, Failure, run
from figures import Results

BUILD = ROOT / "build/benchmarks"

SECTIONS: dict[str, Callable[[Results, int], None]] = {
    "clang": latency.clang,
    "steady": latency.steady,
    "stacks": unwinding.stacks,
    "reading": unwinding.reading,
    "dwarf": latency.dwarf,
    "import": latency.importing,
    "scale": latency.scale,
    "sizes": sizes.table,
    "formats": exporting.formats,
    "pgo": optimising.sqlite,
    "java": java.javac,
    "httpd": java.server,
    "jdks": java.stacks,
    "python": interpreting.cost,
    "py-chains": interpreting.chains,
    "py-shares": interpreting.shares,
    "keys": latency.keys,
    "page": page.opening,
    "step": unwinding.step,
    "cfi": unwinding.cfi,
    "size": footprint.size,
    "memory": footprint.memory,
    "loss": footprint.loss,
    "agent": footprint.agent,
    "top": footprint.top,
    "load": load.loads,
    "growth": load.growth,
    "churn": load.churn,
    "wall": accounting.wall,
    "sleepers": accounting.sleepers,
    "dump": locks.dump,
    "holders": locks.holders,
    "handovers": locks.handovers,
    "unsampled": accounting.unsampled,
    "ptrace": accounting.ptrace,
    "intervals": accounting.intervals,
    "shares": accounting.shares,
    "events": events.together,
    "young": accounting.young,
    "diff": comparing.repeats,
    "diff-turns": comparing.turns,
    "labels": marking.labels,
    "stall": marking.stall,
    "windows": flight.windows,
    "own": flight.own,
    "stress": flight.stress,
    "heap": heap.costs,
    "heaptrack": heap.beside_heaptrack,
    "heap-memory": heap.memory,
    "heap-accuracy": heap.accuracy,
    "trace": tracing.fib,
    "trace-real": tracing.sqlite,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Measure sps beside its peers. Run it on an idle machine.",
        epilog="sections:\n" + "\n".join(f"  {name:15}{section.__doc__}"
                                         for name, section in SECTIONS.items()))
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="by default, all")
    parser.add_argument("-r", "--rounds", type=int, default=5, help="by default, 5")
    parser.add_argument("--as-nobody", action="store_true",
                        help="if started as root, run sps and its peers as `nobody`")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def enter(folder: Path) -> None:
    """Makes `folder` the place for every file, with a copy of sps that `nobody` can run."""
    os.chdir(folder)
    folder.chmod(0o755)
    Path("open").mkdir()
    Path("open").chmod(0o777)
    Path("bin").mkdir()
    for built in ("cli/sps", "libsps/probes/libsps-probes.so", "libsps/heap/libsps-heap.so",
                  "bench/drain", "bench/stamp"):
        shutil.copy(BUILD / built, "bin")
    path = (folder / "bin", BUILD / "cli", BUILD / "bench", os.environ["PATH"],
            ROOT / "build/samply/bin")
    os.environ.update(PATH=":".join(map(str, path)), HOME=str(folder), DEBUGINFOD_URLS="")


def become_nobody(folder: Path) -> None:
    run("chown", "-R", f"{NOBODY}:{NOBODY}", str(folder))
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def describe_machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["unknown CPU"]
    tools = [run(tool, "--version").output.strip() for tool in ("sps", "perf", "samply")
             if shutil.which(tool)]
    return (f"{os.cpu_count()} cores of {model[0]}; Linux {platform.release()}; "
            f"as {'root' if os.geteuid() == 0 else 'an ordinary user'}; {'; '.join(tools)}.")


def main() -> int:
    arguments = parse_arguments()
    results = Results()
    failures = 0
    with tempfile.TemporaryDirectory(prefix="sps-bench-") as folder:
        enter(Path(folder))
        if arguments.as_nobody and os.geteuid() == 0:
            become_nobody(Path(folder))
        print(f"{describe_machine()}\nMedians of {arguments.rounds} rounds (lowest–highest).\n")
        for name in arguments.sections or SECTIONS:
            print(f"### {SECTIONS[name].__doc__}\n\n`./dev bench {name}`\n", flush=True)
            try:
                SECTIONS[name](results, arguments.rounds)
            except (Failure, OSError) as failure:
                print(f"Failed: {failure}\n")
                failures += 1
            results.end_section()
    for what in results.skipped:
        print(f"Skipped {what}.")
    print(f"{sum(results.verdicts)} of {len(results.verdicts)} targets met.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
