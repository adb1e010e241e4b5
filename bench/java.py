"""Sections about Java."""
import json
from pathlib import Path

from commands import SPS_RECORD, run, session
from figures import Results, series_by_name

CLASSES = 400
METHODS = 40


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


def javac(results: Results, rounds: int) -> None:
    """javac on a large tree, with no flags for the JVM"""
    command = ["javac", "-d", "classes", *write_sources()]
    target, ours = series_by_name(), series_by_name()
    for _ in range(rounds):
        target["drain"].add(session(["drain"], command, None).target_seconds)
        cost = session(SPS_RECORD, command, None)
        target["sps"].add(cost.target_seconds)
        target_cpu = float(Path("stamp.txt").read_text().split()[2])
        ours["cpu"].add(100 * cost.own_cpu_seconds / target_cpu)
        info = json.loads(run("sps", "info", "--json").output)
        rootless = info["stacks"]["truncated"] + info["stacks"]["broken"]
        ours["rootless"].add(100 * rootless / info["samples"])
    results.beside("the target's run time", target["sps"], "drain and discard", target["drain"],
                   "s", 1.03)
    results.at_most("own CPU time, of the target's", ours["cpu"], "%", 3)
    results.at_most("stacks that reach no root", ours["rootless"], "%", 1)
