"""Sections about Python programs."""
import json
import re
import shutil
from pathlib import Path

from commands import PROGRAMS, ROOT, SPS_RECORD, in_open_folder, run
from figures import Results, print_table, series_by_name

PYTHON = "/usr/bin/python3"
ARRAYS = [PYTHON, str(ROOT / "bench/programs/arrays.py")]
CHAIN = re.compile(r"(<module>;chains;)?turns"
                   r"(;a1(;a2(;a3)?)?|;b1(;b2(;b3)?)?|;C.__init__(;C.c2(;c3)?)?|;rounds)?")
CHAINS_SECONDS = 21.0


def arrays_figures() -> dict[str, float]:
    return dict(json.loads(Path("arrays.json").read_text()))


def cost(results: Results, rounds: int) -> None:
    """Python with numpy, at 997 Hz"""
    profilers = {"sps": SPS_RECORD, "drain and discard": ["drain"]}
    if spy := shutil.which("py-spy") or shutil.which("py-spy", path=ROOT / "build/py-spy/bin"):
        profilers["py-spy"] = [spy, "record", "-r", "997", "-f", "raw", "-o", "spy.txt", "--"]
    else:
        results.skip("py-spy: it is not installed")
    slowdown, own, steady = series_by_name(), series_by_name(), series_by_name()
    for _ in range(rounds):
        run(*ARRAYS)
        alone = arrays_figures()["seconds"]
        for name, profiler in profilers.items():
            # py-spy may fail to reap its child, so the child tells its CPU time.
            whole = run(*profiler, *ARRAYS, statuses=(0, 1) if name == "py-spy" else (0,))
            figures = arrays_figures()
            slowdown[name].add(figures["seconds"] / alone)
            steady[name].add(1000 * (figures["parent_after"] - figures["parent_before"]))
            own[name].add(1000 * (figures["parent_after"] if name == "py-spy"
                                  else whole.cpu_seconds - figures["own"]))
    results.at_most("the target's time, as a ratio to that alone", slowdown["sps"], "", 1.03)
    for peer in ("drain and discard", "py-spy"):
        results.beside("the same", slowdown["sps"], peer, slowdown[peer], "")
    results.beside("the profiler's own CPU time", own["sps"], "py-spy", own["py-spy"], "ms", 1 / 4)
    results.beside("the same, without start and end", steady["sps"], "py-spy", steady["py-spy"],
                   "ms", 1 / 4)


def record_scene(python: str, *arguments: str) -> None:
    shutil.copy(PROGRAMS / "scenes.py", ".")
    run(*SPS_RECORD, python, "scenes.py", *arguments, as_nobody=True)


def judge_chains() -> tuple[int, int, float]:
    """All samples, the impossible ones, and the percentage that has Python frames."""
    impossible = read = total = 0
    for line in run("sps", "report", "--folded").output.splitlines():
        stack, count = line.rsplit(" ", 1)
        chain = ";".join(re.findall(r";([^;]*) \(scenes\.py\)", stack))
        total += int(count)
        read += int(count) * bool(re.search(r"\.py\)|<frozen ", stack))
        if re.search(r"(^|;)(turns|[abc]\d|C\.)", chain) and not CHAIN.fullmatch(chain):
            impossible += int(count)
    return total, impossible, 100 * read / total


def find_pythons(results: Results) -> dict[str, str]:
    """Debian's, and those that `./dev test-pythons` has installed."""
    pythons = {"Debian's": PYTHON}
    for path in sorted(ROOT.glob("build/pythons/*/bin/python3"),
                       key=lambda path: [*map(int, re.findall(r"\d+", path.parts[-3])), path]):
        if run("sh", "-c", 'test -x "$0" && echo yes; true', str(path), as_nobody=True).output:
            pythons[path.parts[-3]] = str(path)
        else:
            results.skip(f"{path}: an ordinary user can't run it")
    return pythons


@in_open_folder
def chains(results: Results, rounds: int) -> None:
    """Python's alternating call chains, without privileges (one run each)"""
    rows = []
    for name, python in find_pythons(results).items():
        for threads, least in ((0, 98), (4, 95)):
            record_scene(python, "chains", str(CHAINS_SECONDS / (threads or 1)), str(threads))
            total, impossible, read = judge_chains()
            rows.append([name, str(threads or 1), f"{total:,}", str(impossible), f"{read:.1f}%",
                         f"0, ≥ {least}%", results.verdict(not impossible and read >= least)])
    print_table(["Python", "threads", "samples", "impossible", "with Python frames", "target",
                 "verdict"], rows)


@in_open_folder
def shares(results: Results, rounds: int) -> None:
    """Shares of Python's functions and lines, without privileges"""
    truths = {"light": 25, "once": 25, "twice": 50}
    errors = series_by_name()
    for _ in range(rounds):
        record_scene(PYTHON, "shares", "2")
        source = Path("scenes.py").read_text().splitlines()
        report = json.loads(
            run("sps", "report", "--lines", "--json", "--focus", "^(light|heavy) ").output)
        found = dict.fromkeys(truths, 0.0)
        for row in report["rows"]:
            if row["function"].endswith("(scenes.py)"):
                name = source[row["line"] - 1].split()[-1]
                name = "light" if row["function"].startswith("light") else name
                if name in found:
                    found[name] += 100 * row["total"] / report["total"]
        errors["function"].add(abs(found["light"] - truths["light"]))
        errors["line"].add(max(abs(found[name] - truths[name]) for name in ("once", "twice")))
    results.at_most("error of a function's share", errors["function"], "points", 3)
    results.at_most("largest error of a line's share", errors["line"], "points", 3)
