"""Boots a guest under QEMU, with no network, and runs one shell script in it."""

import configparser
import os
import select
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from debian import SOURCE
from host_tools import TOOLS, answer_call
from kernel import Kernel, prepare_kernel
from system import System

SILENCE_LIMIT = 600  # seconds; it only ends a hang
EMULATORS = {
    "amd64": ("qemu-system-x86_64 -machine q35 -cpu Nehalem", "ttyS0"),
    "arm64": ("qemu-system-aarch64 -machine virt", "ttyAMA0"),
}

Guest = configparser.SectionProxy


def qemu_command(guest: Guest, kernel: Kernel, root: Path, folder: Path) -> list[str]:
    emulator, console = EMULATORS[guest["architecture"]]
    options = [
        # With a thread for each CPU, about one boot in twelve of eight x86 CPUs locks up.
        ("-accel", "tcg,thread=single"),
        ("-smp", guest["cpus"]),
        ("-m", guest["memory"]),
        ("-nic", "none"),
        ("-display", "none"),
        ("-serial", f"file:{folder}/console"),
        ("-kernel", str(kernel.image)),
        ("-initrd", str(kernel.initramfs)),
        ("-append", f"console={console} quiet panic=-1 mitigations=off cryptomgr.notests "
                    f'SOURCE="{SOURCE}" TMPDIR="{folder}/tmp" {guest["append"]}'),
        ("-device", "virtio-serial-pci"),
    ]
    for port in ("output", "calls"):
        options += [("-chardev", f"pipe,id={port},path={folder}/{port}"),
                    ("-device", f"virtserialport,chardev={port},name={port}")]
    shares = {"root": f"{root},readonly=on", "source": f"{SOURCE},readonly=on",
              "exchange": f"{folder}/exchange"}
    for tag, path in shares.items():
        options += [("-virtfs",
                     f"local,mount_tag={tag},security_model=none,multidevs=remap,path={path}")]
    return [*emulator.split(), *guest["options"].split(), "-nodefaults", "-no-reboot",
            *(word for pair in options for word in pair)]


def write_job(guest: Guest, system: System, script: str, exchange: Path) -> None:
    (exchange / "call").mkdir(parents=True)
    for name in ("command", "input", "sent.tar"):
        (exchange / "call" / name).touch()
        (exchange / "call" / name).chmod(0o666)
    (exchange / "job").write_text(f"""
        cd {shlex.quote(str(SOURCE))}
        export PATH={shlex.quote(f"{system.build}/cli")}:/usr/local/bin:/usr/bin:/bin:/sbin
        export SRC="$PWD/tests/programs" HOME="$TMPDIR" XDG_CACHE_HOME=/run/cache DEBUGINFOD_URLS=
        mkdir -p /usr/local/bin /run/cache
        cp tests/vm/on_host.sh /run
        (cd /usr/local/bin && /run/busybox rm -f {" ".join(TOOLS)} &&
            for tool in {" ".join(TOOLS)}; do /run/busybox ln -s /run/on_host.sh $tool; done)
        mkdir "$TMPDIR/work" && cd "$TMPDIR/work"
        {guest["setup"]}
        ({script}
        )
        echo $? >/run/host/status
    """)


def open_pipe(path: Path) -> int:
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)


def serve(command: list[str], folder: Path, path: str, show: Callable[[bytes], object]) -> str:
    """Shows the guest's output and answers its calls for the host's tools. Returns how it ended."""
    output, _, calls, answers = (
        open_pipe(folder / name) for name in ("output.out", "output.in", "calls.out", "calls.in")
    )
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
        ended = os.pidfd_open(qemu.pid)
        try:
            while ready := select.select([output, calls, ended], [], [], SILENCE_LIMIT)[0]:
                if output in ready:
                    show(os.read(output, 65536))
                elif calls in ready:
                    os.read(calls, 1)
                    status = answer_call(folder / "exchange/call", folder / "tmp", path)
                    os.write(answers, b"%d\n" % status)
                else:
                    return f"QEMU ended with status {qemu.wait()}"
            return f"it was silent for {SILENCE_LIMIT} s"
        finally:
            qemu.kill()


def run_in_guest(guest: Guest, system: System, script: str, show: Callable[[bytes], object]) -> int:
    """Returns the script's status."""
    kernel = prepare_kernel(guest["architecture"], guest["suite"], guest["kernel"])
    with tempfile.TemporaryDirectory(prefix="sps-vm-") as name:
        folder = Path(name)
        (folder / "tmp").mkdir()
        write_job(guest, system, script, folder / "exchange")
        end = serve(qemu_command(guest, kernel, system.root, folder), folder, system.path, show)
        status, console = folder / "exchange/status", folder / "console"
        if status.exists():
            return int(status.read_text())
        said = console.read_text(errors="replace") if console.exists() else ""
        print(f"{said}test-vm: the guest {guest.name} did not finish: {end}", file=sys.stderr)
        return 1
