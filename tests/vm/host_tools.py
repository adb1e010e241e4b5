"""The host's half of on_host.sh: runs compilers and binary tools for a guest."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from debian import STATE, run

TOOLS = """addr2line ar as c++filt cc clang clang++ dwz g++ gcc gdc go javac ld llvm-dwp
llvm-objcopy llvm-symbolizer musl-gcc nm objcopy objdump readelf rustc size strip""".split()


def versions(top: Path) -> dict[Path, int]:
    return {path: path.lstat().st_ctime_ns for path in top.rglob("*") if not path.is_dir()}


def answer_call(call: Path, scratch: Path, path: str) -> int:
    """Runs the command in `call` on a copy of a folder in `scratch`, with `path` as its PATH."""
    folder, cwd, *command = os.fsdecode((call / "command").read_bytes()).split("\0")[:-1]
    top = scratch / Path(folder).name
    top.mkdir()
    run("tar", "-xf", call / "sent.tar", "--no-same-owner", "-C", top)
    before = versions(top)
    environment = os.environ | {"PATH": path, "PWD": cwd, "GOCACHE": str(STATE / "go-cache")}
    with open(call / "input") as given, open(call / "output", "w") as output:
        with open(call / "errors", "w") as errors:
            status = subprocess.call(
                ["env", *command], cwd=cwd, env=environment, stdin=given, stdout=output,
                stderr=errors
            )
    with tarfile.open(call / "changed.tar", "w") as changed:
        for file, version in versions(top).items():
            if before.get(file) != version:
                changed.add(file, str(file.relative_to(top)))
    shutil.rmtree(top)
    return status
