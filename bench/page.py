"""The section about the page."""
import os

import workloads
from commands import ROOT, run
from figures import Results, Series, series_by_name


def opening(results: Results, rounds: int) -> None:
    """The page in headless Chromium"""
    run("sps", "record", "-o", "clang.sps", "--", *workloads.CLANG)
    for samples, new_frames, shape in ((100_000, "0", "clang's stacks"),
                                       (100_000, "2", "each stack distinct"),
                                       (1_000_000, "0", "clang's stacks")):
        run("enlarge", "clang.sps", str(samples), new_frames, "large.sps")
        what = f"{samples:,} samples, {shape}"
        export = Series([1000 * run("sps", "export", "-o", "page.html", "large.sps").seconds
                         for _ in range(rounds)])
        results.plain(f"{what}: `sps export`", export, "ms")
        results.plain(f"{what}: size", Series([os.path.getsize("page.html") / 1e6]), "MB")

        times = series_by_name()
        for line in run("node", str(ROOT / "bench/open_page.js"), str(rounds),
                        "page.html").output.splitlines():
            step, milliseconds = line.split("\t")
            times[step].add(float(milliseconds))
        if samples <= 100_000:
            results.at_most(f"{what}: until it is drawn", times.pop("open"), "ms", 1000)
        else:
            results.plain(f"{what}: until it is drawn", times.pop("open"), "ms")
        slowest = max(times, key=lambda step: times[step].median())
        results.plain(f"{what}: slowest of {len(times)} keys, {slowest}", times[slowest], "ms")
