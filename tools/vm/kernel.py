"""Debian's stock kernels, unpacked once into the user's cache."""

import fcntl
import lzma
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

META_PACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}
BOOT_MODULES = ("virtio_pci", "virtio_blk", "virtio_console", "9pnet_virtio", "9p",
                "crc32c_generic", "ext4", "overlay", "veth")
CACHE_VERSION = 1


class Unavailable(Exception):
    """The kernel's package cannot be had."""


@dataclass(frozen=True)
class Image:
    """A folder with vmlinux, lib/modules and an initramfs that lacks only /init."""

    folder: Path

    @property
    def vmlinux(self) -> Path:
        return self.folder / "vmlinux"

    @property
    def initramfs(self) -> Path:
        return self.folder / "base.cpio"


def admin_tool(name: str) -> str:
    """An ordinary user's PATH lacks the sbin folders."""
    return shutil.which(name, path="/usr/sbin:/sbin") or name


def archive(tree: Path) -> bytes:
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    return subprocess.check_output(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0"],
                                   input=names.encode(), cwd=tree)


def download(series: str, scratch: Path) -> Path:
    meta = META_PACKAGES[series]
    listing = subprocess.run(["apt-cache", "depends", meta], capture_output=True, text=True,
                             env={**os.environ, "LC_ALL": "C"})
    package = re.search(r"Depends: (linux-image-\S+)", listing.stdout)
    advice = "run `sudo apt-get update` on Debian 12, with its security updates enabled"
    if not package:
        raise Unavailable(f"apt does not know {meta}: {advice}")
    print(f"guest: fetching {package[1]}", file=sys.stderr)
    fetch = subprocess.run(["apt-get", "download", "-qq", package[1]], cwd=scratch,
                           capture_output=True, text=True)
    if fetch.returncode:
        raise Unavailable(f"{fetch.stderr}cannot fetch {package[1]}: {advice}")
    return next(scratch.glob("*.deb"))


def decompress(vmlinuz: bytes) -> bytes:
    """The ELF file inside a bzImage. Unpacking it under emulation would cost seconds a boot."""
    offset, length = struct.unpack_from("<II", vmlinuz, 0x248)
    start = (vmlinuz[0x1F1] + 1) * 512 + offset
    payload = vmlinuz[start:start + length - 4]  # the last word is the unpacked size
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    return subprocess.check_output(["zstd", "-dc"], input=payload)


def boot_modules(root: Path, release: str) -> list[Path]:
    """The files of BOOT_MODULES and of what they need, in loading order."""
    plan = subprocess.check_output(
        [admin_tool("modprobe"), "-d", root, "-S", release, "-C", os.devnull, "--show-depends",
         "-a", *BOOT_MODULES], text=True)
    return [Path(name) for name in dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", plan, re.M))]


def build_initramfs(root: Path, release: str, tree: Path) -> bytes:
    for name in ("bin", "modules"):
        (tree / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", tree / "bin")
    for number, module in enumerate(boot_modules(root, release)):
        content = module.read_bytes()
        if module.suffix == ".xz":
            content = lzma.decompress(content)
        (tree / "modules" / f"{number:02}-{module.name.split('.')[0]}.ko").write_bytes(content)
    return archive(tree)


def unpack(series: str, scratch: Path) -> Image:
    image = Image(scratch / "image")
    subprocess.run(["dpkg-deb", "-x", download(series, scratch), image.folder], check=True)
    release = next((image.folder / "lib/modules").iterdir()).name
    subprocess.run([admin_tool("depmod"), "-b", image.folder, release], check=True)
    image.vmlinux.write_bytes(decompress((image.folder / f"boot/vmlinuz-{release}").read_bytes()))
    image.initramfs.write_bytes(build_initramfs(image.folder, release, scratch / "initramfs"))
    return image


def prepare(series: str) -> Image:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = home / "cgfence" / f"kernels-v{CACHE_VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / f"{series}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / series).exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                unpack(series, Path(scratch)).folder.rename(cache / series)
    return Image(cache / series)
