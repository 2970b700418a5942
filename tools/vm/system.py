"""The files that a guest boots on, and how cgfence is built to suit them."""

import fcntl
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import arm64, cache, root, series


@dataclass(frozen=True)
class System:
    folder: Path
    make: list[str]
    """The make command, without a target."""
    launcher: list[str]
    """What goes before a program that reads the folder."""

    def install(self, target: str, stage: Path) -> None:
        with open(root.CHECKOUT / "Makefile") as lock:
            # Guests that start side by side must not write the same objects.
            fcntl.flock(lock, fcntl.LOCK_EX)
            subprocess.run([*self.make, "-s", "-C", root.CHECKOUT, target, "PREFIX=/usr/local",
                            f"DESTDIR={stage}"], check=True, close_fds=False,
                           stdin=subprocess.DEVNULL, stdout=sys.stderr)


def this_machine() -> System:
    jobs = [] if "MAKEFLAGS" in os.environ else [f"-j{os.cpu_count()}"]
    return System(Path("/"), ["make", *jobs], [])


def prepare(kernel: series.Series, debian: int | None, systemd: bool) -> System:
    if kernel.archive.architecture == "arm64":
        if systemd or debian not in (None, kernel.archive.debian):
            raise cache.Unavailable(f"{kernel.name} boots only Debian {kernel.archive.debian}, "
                                    "without systemd: leave out --debian and --systemd")
        debian = kernel.archive.debian
        return System(arm64.prepare(debian), arm64.make(debian), root.as_root())
    if debian is None:
        return this_machine()
    builder = root.prepare(debian)
    builder.run("tools/install-packages", "build", "guest", "test", "docker",
                *["fleet"] * systemd)
    return System(builder.folder, builder.command("make"), root.as_root())
