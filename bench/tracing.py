"""sps trace beside uftrace."""
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from commands import PROGRAMS, ROOT, Failure, run, sps_info
from figures import Results, Series, series_by_name

INSTRUMENT = ("gcc", "-g", "-finstrument-functions")
SPS_TRACE = ("sps", "trace", "-q")
# Without these, uftrace would do more than sps does.
UFTRACE = ("uftrace", "record", "--no-libcall", "--no-event", "--no-sched")
#: Downloaded and compiled once.
SQLITE = ROOT / "build/traced-sqlite"
HOTTEST = 100
QUERIES = """
CREATE TABLE words(id INTEGER PRIMARY KEY, word TEXT, size INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
INSERT INTO words SELECT i, printf('%x', i * 7919 % 10007), i % 97 FROM n;
CREATE INDEX by_word ON words(word);
SELECT count(*), sum(b.size) FROM words a JOIN words b USING (word) WHERE a.word LIKE '%a%';
SELECT size, count(DISTINCT word) FROM words GROUP BY size ORDER BY 2 DESC, 1 LIMIT 3;
"""


def clear() -> None:
    """Or a tracer would spend time on deleting an earlier run's files."""
    shutil.rmtree("uftrace.data", ignore_errors=True)
    Path("sps.data").unlink(missing_ok=True)


def compare(results: Results, rounds: int, program: tuple[str, ...], has_targets: bool) -> None:
    ours, theirs = series_by_name(), series_by_name()
    bare = Series()
    for _ in range(rounds):
        alone = run(*program)
        bare.add(1000 * alone.seconds)
        clear()
        for figures, tracer, reporter in ((ours, SPS_TRACE, "sps"), (theirs, UFTRACE, "uftrace")):
            traced = run(*tracer, *program)
            figures["added"].add(1000 * (traced.seconds - alone.seconds))
            figures["cpu"].add(1000 * (traced.cpu_seconds - alone.cpu_seconds))
            files = Path().glob("sps.data" if figures is ours else "uftrace.data/*")
            figures["size"].add(sum(file.stat().st_size for file in files) / 1e6)
            figures["report"].add(1000 * run(reporter, "report").seconds)
        ours["probe"].add(sps_info()["trace"]["probe_ns"])
        ours["paused"].add(1000 * (run(*SPS_TRACE, "-o", "paused.data", "--paused",
                                       *program).seconds - alone.seconds))
        ours["cut"].add(1000 * run("sps", "report", "--time", "1ms..").seconds)

    results.plain("the instrumented program alone", bare, "ms")
    for figure, key, unit, limit in (("added time, until it is written", "added", "ms", 1 / 2),
                                     ("added CPU time", "cpu", "ms", None),
                                     ("size of the trace", "size", "MB", 1 / 10),
                                     ("flat report", "report", "ms", 1 / 5)):
        results.beside(figure, ours[key], "uftrace", theirs[key], unit,
                       limit if has_targets else None)
    results.plain("flat report with `--time`, which decodes every call", ours["cut"], "ms")
    results.plain("added time while paused", ours["paused"], "ms")
    results.plain("the probes of one call, as sps measures them", ours["probe"], "ns")


def fib(results: Results, rounds: int) -> None:
    """A trace of fib(32): 7 million calls"""
    run(*INSTRUMENT, "-O2", "-D_GNU_SOURCE", str(PROGRAMS / "traced.c"), "-o", "traced")
    compare(results, rounds, ("./traced", "recursion", "32"), has_targets=True)
    for scene, sizes in (("recursion", (30, 36)), ("stacks", (20, 23))):
        for size in sizes:
            run(*SPS_TRACE, "./traced", scene, str(size))
            info = sps_info()
            kind = ", each with a stack of its own" if scene == "stacks" else ""
            results.plain(f"the recorder's memory for {info['trace']['calls']:,} calls{kind}",
                          Series([info["profiler"]["peak_rss_bytes"] / 1e6]), "MB")


def fetch_debian_source(package: str, folder: Path) -> Path:
    """Through apt, from the sources of this system's packages, with lists of its own."""
    releases = run("apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)",
                   "Origin: Debian", "Component: main", "Identifier: Packages").output.splitlines()
    if not releases:
        raise Failure("apt knows no Debian archive: run `apt-get update`")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lists/partial").mkdir(parents=True)
    keyring = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    (folder / "sources.list").write_text(
        "".join(f"deb-src {keyring} {release} main\n" for release in sorted(set(releases))))
    apt = ("env", "-C", str(folder), "apt-get", "-q",
           f"-oDir::Etc::SourceList={folder}/sources.list", "-oDir::Etc::SourceParts=-",
           f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}")
    run(*apt, "update")
    run(*apt, "source", package)
    return next(folder.glob(f"{package}-*/"))


def sqlite_sources() -> list[str]:
    if not list(SQLITE.glob("sqlite3-*/shell.c")):
        source = fetch_debian_source("sqlite3", SQLITE)
        run("env", "-C", str(source), "sh", "-c", "./configure && make sqlite3.c shell.c")
    return [str(next(SQLITE.glob(f"sqlite3-*/{name}"))) for name in ("sqlite3.c", "shell.c")]


def build_sqlite() -> Path:
    program = SQLITE / "sqlite3"
    if not program.exists():
        run(*INSTRUMENT, "-O1", *sqlite_sources(), "-lm", "-o", str(program))
    return program


def sps_counts() -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in run("sps", "report", "--calls", "--folded").output.splitlines():
        stack, count = line.rsplit(" ", 1)
        counts[stack.rsplit(";", 1)[1]] += int(count)
    return counts


def uftrace_counts() -> Counter[str]:
    counts: Counter[str] = Counter()
    report = run("uftrace", "report", "-f", "call").output
    for count, name in re.findall(r"^\s*(\d+)\s+(\S+)$", report, re.MULTILINE):
        counts[name] += int(count)
    return counts


def sqlite(results: Results, rounds: int) -> None:
    """A trace of sqlite3, built from Debian's source with -O1 -finstrument-functions"""
    Path("queries.sql").write_text(QUERIES)
    program = (os.fspath(build_sqlite()), ":memory:", ".read queries.sql")
    compare(results, rounds, program, has_targets=False)
    ours, theirs = sps_counts(), uftrace_counts()
    hottest = {name for counts in (ours, theirs) for name, _ in counts.most_common(HOTTEST)}
    trace = sps_info()["trace"]
    results.beside("calls", Series([ours.total()]), "uftrace", Series([theirs.total()]), "")
    results.at_most(f"of the {HOTTEST} functions called most, those whose counts differ",
                    Series([sum(ours[name] != theirs[name] for name in hottest)]), "", 0)
    results.plain(f"likewise, of all {len(ours):,}",
                  Series([sum(ours[name] != theirs[name] for name in ours | theirs)]), "")
    results.at_most("repairs", Series([trace["missing_exits"] + trace["missing_entries"]]), "", 0)
