"""Sections about other tools' formats."""
import os

import workloads
from commands import run
from figures import Results, Series, series_by_name


def formats(results: Results, rounds: int) -> None:
    """Exporting a million samples, and importing folded stacks"""
    run("sps", "record", "-o", "clang.sps", "--", *workloads.CLANG)
    run("enlarge", "clang.sps", "1000000", "0", "large.sps")
    run("sps", "export", "large.sps", "-o", "large.folded")
    names = ("pprof", "firefox", "speedscope", "trace-json")
    time = series_by_name()
    for _ in range(rounds):
        time["report"].add(run("sps", "report", "large.sps").seconds)
        time["import"].add(run("sps", "import", "large.folded").seconds)
        for name in names:
            time[name].add(run("sps", "export", "large.sps", "-f", name, "-o", "/dev/null").seconds)
    for name in names:
        results.beside(f"`sps export --format {name}`", time[name], "sps report", time["report"],
                       "s", 5)
    megabytes = os.path.getsize("large.folded") / 1e6
    results.plain("`sps import` of folded stacks",
                  Series([megabytes / seconds for seconds in time["import"].values]), "MB/s")
