"""Fetches Debian packages of any architecture, and unpacks them without installing anything."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
STATE = SOURCE / "build/vm"
RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Returns a command's output, and ends the program with it if the command fails."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}test-vm: failed: {' '.join(map(str, command))}")
    return done.stdout


def own_architecture() -> str:
    return run("dpkg", "--print-architecture").strip()


def mirror() -> str:
    """The Debian mirror that this machine uses."""
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        sys.exit("test-vm: apt knows no Debian mirror; run apt-get update")
    return found[0]


class Archive:
    """One suite for one architecture, with lists and a cache apart from the machine's."""

    def __init__(self, architecture: str, suite: str = RELEASE) -> None:
        self.architecture = architecture
        self.suite = suite
        self.folder = STATE / "apt" / f"{suite}-{architecture}"
        self.is_current = False

    def apt(self, program: str, *arguments: str, cwd: Path | None = None) -> str:
        if not self.is_current:
            self.is_current = True
            self.update()
        options = {
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "Acquire::Languages": "none",
            "Dir::Cache": self.folder,
            "Dir::Etc::SourceList": self.folder / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State": self.folder,
            "Dir::State::status": os.devnull,
        }
        flags = [f"-o{key}={value}" for key, value in options.items()]
        return run(program, *flags, *arguments, cwd=cwd)

    def update(self) -> None:
        (self.folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self.folder / "sources.list").write_text(
            f"deb [signed-by={KEYRING}] {mirror()} {self.suite} main\n"
        )
        self.apt("apt-get", "update", "--error-on=any")

    def with_dependencies(self, packages: list[str]) -> list[str]:
        plan = self.apt("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def kernel_behind(self, metapackage: str) -> str:
        needs = self.apt("apt-cache", "depends", metapackage)
        found = re.search(r"Depends: (linux-image-\S+)", needs)
        return found[1] if found else metapackage

    def unpack(self, packages: list[str], root: Path) -> None:
        print(f"test-vm: fetching into {root.relative_to(SOURCE)}/", file=sys.stderr)
        downloads = self.folder / "downloads"
        downloads.mkdir(parents=True, exist_ok=True)
        root.mkdir(parents=True, exist_ok=True)
        self.apt("apt-get", "download", *packages, cwd=downloads)
        for package in downloads.glob("*.deb"):
            run("dpkg-deb", "--extract", package, root)
        shutil.rmtree(downloads)


class Stamp:
    """Tells whether a folder was made, to the end, from the same ingredients."""

    def __init__(self, folder: Path, ingredients: list[str]) -> None:
        self.folder = folder
        self.text = "\n".join(ingredients)
        self.file = folder / ".made-from"

    def is_fresh(self) -> bool:
        return self.file.exists() and self.file.read_text() == self.text

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def set(self) -> None:
        self.file.write_text(self.text)
