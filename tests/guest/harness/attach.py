"""A cgroup made by root, as a container runtime or a service manager would."""

import os
from pathlib import Path

from .sandbox import serial
from .system import as_root, cgfence, wait_until


class Cgroup:
    def __init__(self, workspace):
        self.name = f"attached-{next(serial)}"
        self.workspace = workspace
        self.path = Path("/sys/fs/cgroup", self.name)
        self.path.mkdir()

    def add(self, probe, child="."):
        (self.path / child).mkdir(exist_ok=True)
        (self.path / child / "cgroup.procs").write_text(str(probe.pid))
        return probe

    def attach(self, *flags, workspace=None):
        return cgfence("attach", self.path, "--name", self.name, "--user", "dev", "--workspace",
                       workspace or self.workspace, *flags, user="root", check=True)

    def detach(self):
        as_root("cgfence", "detach", self.name)

    def remove(self):
        (self.path / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (self.path / "cgroup.events").read_text(),
                   "the cgroup to empty")
        cgfence("detach", self.name, user="root")
        for folder, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(folder)
