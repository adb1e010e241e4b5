"""A guest's kernel, and the initramfs that lets it mount the host's folders."""

import lzma
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from debian import STATE, Archive, Stamp, run

MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]
XZ_MAGIC = b"\xfd7zXZ\0"
INIT = Path(__file__).with_name("init.sh")


@dataclass
class Kernel:
    image: Path
    initramfs: Path


def copy_module(name: str, modules: Path, target: Path, order: list[str]) -> None:
    """Adds a module to `order` after those that it needs. One that is built in has no file."""
    file = next(modules.rglob(re.sub("[-_]", "[-_]", name) + ".ko*"), None)
    if name in order or not file:
        return
    code = subprocess.check_output(["xz", "--decompress", "--stdout", "--force", file])
    for needed in re.findall(rb"\0depends=([^\0]+)", code):
        for other in needed.decode().split(","):
            copy_module(other, modules, target, order)
    (target / f"{name}.ko").write_bytes(code)
    order.append(name)


def decompress(image: Path) -> None:
    """QEMU boots the ELF file inside an x86 image too, which spares each guest unpacking it."""
    packed = image.read_bytes()
    image.write_bytes(lzma.LZMADecompressor().decompress(packed[packed.index(XZ_MAGIC):]))


def fetch(architecture: str, suite: str, package: str, folder: Path) -> None:
    unpacked, files = folder / "unpacked", folder / "initramfs"
    archive = Archive(architecture, suite)
    archive.unpack([archive.kernel_behind(package)], unpacked)
    next(unpacked.glob("boot/vmlinuz-*")).rename(folder / "image")
    if architecture == "amd64":
        decompress(folder / "image")
    files.mkdir()
    order: list[str] = []
    for name in MODULES:
        copy_module(name, unpacked, files, order)
    (files / "modules").write_text("\n".join(order))
    shutil.rmtree(unpacked)


def busybox(architecture: str) -> Path:
    stamp = Stamp(STATE / architecture / "busybox", ["busybox-static"])
    if not stamp.is_fresh():
        stamp.clear()
        Archive(architecture).unpack(["busybox-static"], stamp.folder)
        stamp.set()
    return stamp.folder / "bin/busybox"


@cache
def prepare_kernel(architecture: str, suite: str, package: str) -> Kernel:
    stamp = Stamp(STATE / architecture / f"{package}-{suite}", MODULES)
    if not stamp.is_fresh():
        stamp.clear()
        fetch(architecture, suite, package, stamp.folder)
        stamp.set()
    files = stamp.folder / "initramfs"
    shutil.copy(busybox(architecture), files)
    shutil.copy(INIT, files / "init")
    run("sh", "-c", "find . | cpio --create --format=newc >../initramfs.cpio", cwd=files)
    return Kernel(stamp.folder / "image", stamp.folder / "initramfs.cpio")
