"""Runs tests, or a command, in the guests of guests.ini."""

import argparse
import configparser
import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from fnmatch import fnmatch
from pathlib import Path

from debian import STATE, run
from kernel import prepare_kernel
from machine import Guest, run_in_guest
from system import System, compile_targets, prepare_system

USAGE = """./dev test-vm [GUEST [TEST...]]
       ./dev test-vm GUEST --run COMMAND"""
END_OF_TEST = re.compile(r"^test-vm: (\S+) ended with (\d+)\n", re.MULTILINE)


@dataclass
class Test:
    name: str
    script: str
    targets: list[str]


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0


def choose_tests(system: System, wishes: list[str]) -> list[Test]:
    """A wish is [SUITE:]NAME[/CASES], each a glob, for tests that `meson test --list` shows."""
    compile_targets(system, ["build.ninja"])
    introspection = json.loads(run("meson", "introspect", system.build, "--tests", "--targets"))
    files = {target["id"]: target["filename"][0] for target in introspection["targets"]}
    tests = []
    for wish in wishes:
        pattern, _, cases = wish.partition("/")
        found = [
            (name, test)
            for test in introspection["tests"]
            for name in [f"{test['suite'][0].removeprefix('sps:')}:{test['name']}"]
            if fnmatch(name, pattern if ":" in pattern else f"*:{pattern}")
        ]
        if not found:
            sys.exit(f"test-vm: no test is called {pattern}")
        for name, test in found:
            settings = test["env"] | ({"CMOCKA_TEST_FILTER": cases} if cases else {})
            command = [word for word in test["cmd"] if Path(word).name != "false"]
            script = shlex.join(["env", *map("=".join, settings.items()), *command])
            targets = [str(Path(files[id]).relative_to(system.build)) for id in test["depends"]]
            tests.append(Test(name + (cases and f"/{cases}"), script, targets))
    return tests


class Log:
    """Counts cmocka's tests as a guest's output comes, and shows the output of what fails."""

    def __init__(self, guest: str, tally: Tally) -> None:
        self.guest = guest
        self.tally = tally
        self.path = STATE / f"{guest}.log"
        self.path.write_text("")
        self.pending = ""
        self.since = time.monotonic()

    def add(self, output: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(output)
        self.pending += output.decode(errors="replace")
        while end := END_OF_TEST.search(self.pending):
            self.count(end[1], self.pending[: end.start()], int(end[2]))
            self.pending = self.pending[end.end():]

    def count(self, name: str, output: str, status: int) -> None:
        passed = output.count("[       OK ]")
        skipped = sum(map(int, re.findall(r"^\[  SKIPPED \] (\d+) test", output, re.MULTILINE)))
        started = output.count("[ RUN      ]")
        failed = max(started - passed - skipped, int(status != 0 or started == 0))
        self.tally.passed += passed
        self.tally.failed += failed
        self.tally.skipped += skipped
        now = time.monotonic()
        print(output if failed else "", end="")
        print(f"{self.guest:12} {name:44} {'FAIL' if failed else 'OK':4} {now - self.since:6.1f}s",
              flush=True)
        self.since = now


def prepare_tests(guest: Guest, wishes: list[str]) -> Callable[[], Tally]:
    """Fetches and builds. Returns the rest of the work, which may run beside another guest's."""
    system = prepare_system(guest["architecture"])
    tests = choose_tests(system, wishes or guest["tests"].split())
    compile_targets(system, sorted({target for test in tests for target in test.targets}))
    script = "\n".join(
        f"{test.script}; echo test-vm: {shlex.quote(test.name)} ended with $?" for test in tests
    )
    prepare_kernel(guest["architecture"], guest["suite"], guest["kernel"])

    def run_tests() -> Tally:
        log = Log(guest.name, Tally())
        if run_in_guest(guest, system, script, log.add) != 0:
            print(log.pending)
            log.tally.failed += 1
        return log.tally

    return run_tests


def test_guests(guests: list[Guest], wishes: list[str]) -> Tally:
    """Guests that count instructions don't notice the host's load, and share its cores."""
    jobs = [("-icount" in guest["options"], prepare_tests(guest, wishes)) for guest in guests]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        futures = [pool.submit(job) for can_share, job in jobs if can_share]
    tallies = [future.result() for future in futures]
    tallies += [job() for can_share, job in jobs if not can_share]
    return Tally(*map(sum, zip(*map(astuple, tallies))))


def run_command(guest: Guest, command: str) -> int:
    def show(output: bytes) -> None:
        sys.stdout.buffer.write(output)
        sys.stdout.flush()

    system = prepare_system(guest["architecture"])
    compile_targets(system, ["cli/sps", "cli/sps-top"])
    return run_in_guest(guest, system, command, show)


def main() -> int:
    guests = configparser.ConfigParser(interpolation=None)
    guests.read(Path(__file__).with_name("guests.ini"))
    parser = argparse.ArgumentParser(prog="./dev test-vm", usage=USAGE, description=__doc__)
    parser.add_argument("guest", nargs="?", choices=guests.sections(), help="by default, each")
    parser.add_argument("tests", nargs="*", metavar="TEST",
                        help="[SUITE:]NAME[/CASES], with globs; by default, the guest's own")
    parser.add_argument("--run", metavar="COMMAND",
                        help="run this shell command as root instead, with sps in PATH")
    options = parser.parse_args()
    if options.run:
        if not options.guest or options.tests:
            parser.error("--run takes a guest, and no tests")
        return run_command(guests[options.guest], options.run)

    names = [options.guest] if options.guest else guests.sections()
    tally = test_guests([guests[name] for name in names], options.tests)
    if tally.skipped:
        print(f"test-vm: {tally.skipped} skipped; see build/vm/*.log", file=sys.stderr)
    print(f"{tally.passed} passed, {tally.failed} failed")
    return int(tally.failed > 0)


if __name__ == "__main__":
    sys.exit(main())
