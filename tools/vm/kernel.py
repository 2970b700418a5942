"""Debian's stock kernels, unpacked once into the user's cache."""

import lzma
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import cache, series

BOOT_MODULES = ("virtio_pci", "virtio_blk", "virtio_console", "9pnet_virtio", "9p",
                "crc32c_generic", "ext4", "overlay", "veth")
CACHE_VERSION = 2


@dataclass(frozen=True)
class Image:
    """A folder with the kernel, lib/modules and an archive of the modules that boot needs."""

    folder: Path
    series: series.Series

    @property
    def vmlinuz(self) -> Path:
        """As Debian ships it, for a boot loader."""
        return self.folder / "vmlinuz"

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
    # Not every kernel has every one of them. One that is needed is missed at boot.
    plan = subprocess.run(
        [admin_tool("modprobe"), "-d", root, "-S", release, "-C", os.devnull, "--show-depends",
         "--quiet", "-a", *BOOT_MODULES], stdout=subprocess.PIPE, text=True).stdout
    return [Path(name) for name in dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", plan, re.M))]


def build_initramfs(root: Path, release: str, tree: Path) -> bytes:
    (tree / "modules").mkdir(parents=True)
    for number, module in enumerate(boot_modules(root, release)):
        content = module.read_bytes()
        if module.suffix == ".xz":
            content = lzma.decompress(content)
        (tree / "modules" / f"{number:02}-{module.name.split('.')[0]}.ko").write_bytes(content)
    return archive(tree)


def unpack(wanted: series.Series, scratch: Path) -> Path:
    image = Image(scratch / "image", wanted)
    wanted.archive.extract(wanted.packages, scratch, image.folder)
    if not (image.folder / "lib").exists():
        (image.folder / "lib").symlink_to("usr/lib")
    shipped = [*image.folder.glob("boot/vmlinuz-*"), *image.folder.glob("lib/modules/*/vmlinuz")]
    shutil.copy(shipped[0], image.vmlinuz)
    if wanted.archive.architecture == "amd64":
        image.vmlinux.write_bytes(decompress(image.vmlinuz.read_bytes()))
    else:
        image.vmlinux.symlink_to(image.vmlinuz.name)
    if wanted.has_modules:
        subprocess.run([admin_tool("depmod"), "-b", image.folder, wanted.release], check=True)
        modules = build_initramfs(image.folder, wanted.release, scratch / "initramfs")
        image.initramfs.write_bytes(modules)
    return image.folder


def prepare(name: str) -> Image:
    wanted = series.find(name)
    suffix = "" if wanted.has_modules else "-no-modules"
    folder = cache.once(f"kernels-v{CACHE_VERSION}/{wanted.name}{suffix}",
                        lambda scratch: unpack(wanted, scratch))
    return Image(folder, wanted)
