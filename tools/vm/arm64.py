"""A Debian root for arm64, made without running any of its programs."""

import hashlib
import re
import subprocess
from pathlib import Path

from . import apt, cache, root

# Only the machine that builds and boots the guest needs these.
NOT_IN_GUESTS = re.compile(r"clang|llvm|libclang-rt|qemu|gcovr|g\+\+")
BASE = ("?essential", "netbase", "ca-certificates")


def make(debian: int) -> list[str]:
    builder = root.prepare(debian, cross=True)
    builder.run("tools/install-packages", "cross")
    return builder.command("make", "ARCH=arm64")


def unpack(native: root.Root, packages: list[str], scratch: Path) -> Path:
    tree = scratch / "root"
    apt.Archive(native.debian, "arm64").extract_with_dependencies(packages, scratch, tree)
    subprocess.run([*root.as_root(), Path(__file__).with_name("configure-unpacked"),
                    native.folder, tree], check=True)
    return tree


def prepare(debian: int) -> Path:
    native = root.prepare(debian)
    subprocess.run([root.CHECKOUT / "tools/install-packages", "arm64"], check=True)
    groups = ("build", "guest", "test")
    native.run("tools/install-packages", *groups)
    listed = subprocess.check_output(native.command("tools/install-packages", "--list", *groups),
                                     text=True).split()
    packages = sorted({*BASE, *(name for name in listed if not NOT_IN_GUESTS.match(name))})
    digest = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    return cache.once(f"roots-v{root.CACHE_VERSION}/debian{native.debian}-arm64-{digest}",
                      lambda scratch: unpack(native, packages, scratch))
