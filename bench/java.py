"""Sections about Java."""
import re
from pathlib import Path

from commands import ROOT, SPS_RECORD, in_open_folder, run, session, sps_info, unprivileged
from figures import Results, print_table, series_by_name

CLASSES = 400
METHODS = 40
REQUESTS = 1000
JAVA_FRAME = re.compile(r"[\w$.]+\.[A-Za-z<][\w$<>]*")


def write_sources() -> list[str]:
    method = ("    java.util.List<String> m{0}(java.util.Map<String, Integer> map) {{\n"
              "        return map.entrySet().stream().filter(e -> e.getValue() > {0})\n"
              "            .map(e -> e.getKey()).collect(java.util.stream.Collectors.toList());\n"
              "    }}\n")
    body = "".join(method.format(number) for number in range(METHODS))
    paths = [Path(f"C{number}.java") for number in range(CLASSES)]
    for path in paths:
        path.write_text(f"class {path.stem} {{\n{body}}}\n")
    return [str(path) for path in paths]


def workloads() -> dict[str, list[str]]:
    run("javac", "--release", "11", "-d", ".", str(ROOT / "bench/programs/Server.java"))
    return {"javac": ["javac", "-d", "classes", *write_sources()],
            "server": ["java", "Server", str(REQUESTS)]}


def measure_cost(results: Results, rounds: int, command: list[str]) -> None:
    target, ours = series_by_name(), series_by_name()
    for _ in range(rounds):
        target["drain"].add(session(unprivileged("drain"), command, None).target_seconds)
        cost = session(unprivileged(*SPS_RECORD), command, None)
        target["sps"].add(cost.target_seconds)
        target_cpu = float(Path("stamp.txt").read_text().split()[2])
        ours["cpu"].add(100 * cost.own_cpu_seconds / target_cpu)
    results.beside("the target's run time", target["sps"], "drain and discard", target["drain"],
                   "s", 1.03)
    results.at_most("own CPU time, of the target's", ours["cpu"], "%", 3)


@in_open_folder
def javac(results: Results, rounds: int) -> None:
    """javac on a large tree, with no flags for the JVM"""
    measure_cost(results, rounds, workloads()["javac"])


@in_open_folder
def server(results: Results, rounds: int) -> None:
    """A threaded HTTP server in Java, with its clients"""
    measure_cost(results, rounds, workloads()["server"])


def named_share() -> float:
    named = unknown = 0
    for line in run("sps", "report", "--folded").output.splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = stack.split(";")[1:]
        named += int(count) * sum(bool(JAVA_FRAME.fullmatch(frame)) for frame in frames)
        unknown += int(count) * frames.count("[unknown]")
    return named / (named + unknown)


@in_open_folder
def stacks(results: Results, _: int) -> None:
    """Java's stacks (one run each)"""
    homes = {"17": Path("/usr/lib/jvm/default-java")}
    homes |= {folder.name: folder / "lib/jvm" for folder in ROOT.glob("build/jdks/*")}
    rows = []
    commands = workloads()
    for version, home in sorted(homes.items()):
        for name, (program, *arguments) in commands.items():
            run(*SPS_RECORD, str(home / "bin" / program), *arguments, as_nobody=True)
            info = sps_info()
            kinds, count = info["stacks"], info["samples"]
            rooted = 1 - (kinds["truncated"] + kinds["broken"]) / count
            named = named_share()
            rows.append([version, name, f"{count:,}", f"{rooted:.2%}",
                         f"{kinds['guessed'] / count:.2%}", f"{named:.2%}",
                         results.verdict(min(rooted, named) >= 0.99)])
    print_table(["JDK", "program", "samples", "reach their root", "guessed",
                 "Java frames with names", "≥ 99%"], rows)
