"""Sections about profiles for compilers."""
from commands import ROOT, run
from figures import Results, series_by_name
from tracing import sqlite_sources
from workloads import READ_QUERIES

CLANG = ("clang-19", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling",
         "-funique-internal-linkage-names", "-Wl,--emit-relocs")
BOLT = ("llvm-bolt-19", "-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions")


def sqlite(results: Results, rounds: int) -> None:
    """sqlite3 built with a profile of sps, and timed on other queries than those recorded"""
    sources = (*sqlite_sources(), "-lm")
    run(*CLANG, *sources, "-o", "plain")
    run("sps", "record", "-F", "4999", "--repeat", "20", "--", "./plain", ":memory:",
        f".read '{ROOT / 'bench/programs/training.sql'}'")
    run("sps", "export", "-o", "plain.sampleprof")
    run("sps", "export", "-o", "plain.fdata")
    run(*CLANG, "-fprofile-sample-use=plain.sampleprof", *sources, "-o", "guided")
    run(*BOLT, "plain", "-data", "plain.fdata", "-o", "bolted")
    time = series_by_name()
    for _ in range(3 * rounds):
        for name in ("plain", "guided", "bolted"):
            time[name].add(run(f"./{name}", ":memory:", READ_QUERIES).cpu_seconds)
    results.beside("CPU time with `llvm-sample`", time["guided"], "-O2", time["plain"], "s", 0.92)
    results.beside("CPU time with `bolt`", time["bolted"], "-O2", time["plain"], "s")
