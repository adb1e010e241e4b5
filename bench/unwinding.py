"""Sections about stacks: how many are whole, and what they cost."""
import json
import re
import shutil
from pathlib import Path

import workloads
from commands import (LARGEST_COPY, PROGRAMS, SPS_RECORD, Command, in_open_folder, perf_record, run,
                      sps_info)
from figures import Results, Series, print_table, series_by_name

#: perf does not say where a walk ended. One of these among the last three frames counts as a root.
ROOT_FUNCTION = re.compile(r"\b(_start|__libc_start_\w+|start_thread|_*clone3?|_dl_start\w*)\b")


def perf_share_reaching_root(stack_bytes: int | None, target: Command) -> float:
    run(*perf_record(stack_bytes), *target)
    script = run("perf", "script", "--no-inline", "--max-stack", "4096", "-F", "ip,sym").output
    stacks = [sample.split("\n") for sample in script.strip().split("\n\n")]
    return sum(bool(ROOT_FUNCTION.search(" ".join(stack[-3:]))) for stack in stacks) / len(stacks)


def share_kept_and_rooted(target: Command, as_nobody: bool) -> tuple[int, float, float]:
    """Two of the target run at once. Gives the samples, that share, and the share that was read."""
    both = ["sh", "-c", '"$@" & "$@"; wait', "sh", *target]
    for earlier in [*Path().glob("sps.data*"), *Path().glob("regex.o")]:
        earlier.unlink()
    run(*(["prlimit", "--memlock=0"] if as_nobody else []), *SPS_RECORD, *both, as_nobody=as_nobody)
    info = sps_info()
    rooted = info["samples"] - info["stacks"]["truncated"] - info["stacks"]["broken"]
    return (info["samples"], rooted / (info["samples"] + info["lost_samples"]),
            info["stacks"]["joined"] / info["samples"])


@in_open_folder
def stacks(results: Results, rounds: int) -> None:
    """Samples that are kept and reach their root, with both CPUs busy (one run each)"""
    del rounds
    rows = []
    for name, target in workloads.real_programs().items():
        if not shutil.which(target[0]):
            results.skip(f"{name}: it is not installed")
            continue
        samples, whole, joined = share_kept_and_rooted(target, as_nobody=True)
        shares = (whole, joined, share_kept_and_rooted(target, as_nobody=False)[1],
                  perf_share_reaching_root(None, target),
                  perf_share_reaching_root(LARGEST_COPY, target))
        rows.append([name, f"{samples:,}", *(f"{each:.1%}" for each in shares),
                     results.verdict(whole >= 0.995)])
    print_table(["program", "samples", "sps", "joined", "sps as root", "perf, 8 KiB copy",
                 "perf, 64 KiB copy", "≥ 99.5%"], rows)


@in_open_folder
def reading(results: Results, rounds: int) -> None:
    """What reads beyond the copy cost the target, without privileges"""
    for earlier in [*Path().glob("sps.data*"), *Path().glob("stamp.txt")]:
        earlier.unlink()
    run("gcc", "-O2", "-DTURNS=1000000000L", str(PROGRAMS / "plunge.c"), "-o", "plunge")
    targets = {"sqlite3, which needs none": ["sqlite3", ":memory:", workloads.READ_QUERIES],
               "a stack of 80 KiB, read at each sample": ["./plunge", "370"]}
    for name, target in targets.items():
        seconds = series_by_name()
        for _ in range(rounds):
            for tool, recorder in (("sps", SPS_RECORD), ("drain", ["drain"])):
                run(*recorder, "stamp", "stamp.txt", *target, as_nobody=True)
                start, end, *_ = map(float, Path("stamp.txt").read_text().split())
                seconds[tool].add(end - start)
        results.beside(name, seconds["sps"], "drain and discard", seconds["drain"], "s", 1.02)


def step(results: Results, rounds: int) -> None:
    """A warm unwind step, replayed from clang's samples"""
    run(*perf_record(LARGEST_COPY), *workloads.CLANG)
    frames, time = series_by_name(), series_by_name()
    for _ in range(rounds):
        for name, line in zip(("sps", "libunwind"), run("replay", "perf.data").output.splitlines()):
            frames[name].add(int(line.split()[0]))
            time[name].add(float(line.split()[1]))
    results.at_most("time a frame", time["sps"], "ns", 20)
    results.beside("time a frame", time["sps"], "libunwind", time["libunwind"], "ns", 1 / 10)
    results.beside("frames found", frames["sps"], "libunwind", frames["libunwind"], "")


def cfi(results: Results, rounds: int) -> None:
    """Compiling all of libLLVM's .eh_frame (one run: the counts are exact)"""
    del rounds
    stats = json.loads(run("valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out",
                           "sps", "cfi", workloads.libllvm(), "--stats", "--json").output)
    instructions = int(re.findall(r"\nsummary: (\d+)", Path("callgrind.out").read_text())[0])
    results.at_most(f"instructions a byte, of {stats['section_bytes']:,} bytes",
                    Series([instructions / stats["section_bytes"]]), "", 40)
    results.at_most(f"memory a row, of {stats['rows']:,} rows",
                    Series([stats["memory_bytes"] / stats["rows"]]), "bytes", 5)
