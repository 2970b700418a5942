"""What is timed in each sandbox, and the files and servers that it needs."""

import os
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from .peers import CONNECT_PORT
from .scene import CHECKOUT, REMOTE, Command, Scene, call, running, wait_until

NAMES = ("main.c", "Makefile", "README.md", "index.ts", "package.json", "test_parser.py",
         "lib.rs", ".gitignore")
CONNECTIONS = 1000
COMMITTER = ("-c", "user.name=bench", "-c", "user.email=bench@example.org")
# It never accepts, so that only the kernel works on its side.
LISTENER = f"""
import signal, socket
server = socket.create_server(("", {CONNECT_PORT}), backlog=4096)
signal.pause()
"""


def is_listening(pid: int, port: int) -> bool:
    return f":{port:04X} 00000000:0000 0A" in Path(f"/proc/{pid}/net/tcp").read_text()


class Works:
    """Each public method takes a sandbox's words and returns the cost of one round."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.unpacked = 0

    def files_at(self, depth: int) -> list[Path]:
        folder = self.scene.workspace.joinpath(
            *(f"level{name}" for name in range(len(self.scene.workspace.parts), depth)))
        folder.mkdir(parents=True, exist_ok=True)
        for name in NAMES:
            (folder / name).touch()
        return [folder / name for name in NAMES]

    @cached_property
    def tree(self) -> Path:
        """20,000 files of 60 bytes to 9 KiB, twenty to a folder."""
        top = self.scene.workspace / "tree"
        for number in range(1000):
            folder = top / f"package{number // 100}/part{number // 10 % 10}/module{number % 10}"
            folder.mkdir(parents=True)
            for file in range(20):
                name = f"{folder}/{file}{NAMES[file % 7]}" if file else f"{folder}/.gitignore"
                descriptor = os.open(name, os.O_WRONLY | os.O_CREAT, 0o644)
                os.write(descriptor, b"# One line of text.\n" * (3 + file ** 3 // 15))
                # git reads a file again that is as new as its index.
                os.utime(descriptor, (1e9, 1e9))
                os.close(descriptor)
        self.scene.give(top)
        return top

    @cached_property
    def repository(self) -> Path:
        for words in ["init", "-q"], ["add", "."], [*COMMITTER, "commit", "-qm", "tree"]:
            self.scene.as_user("git", *words, folder=self.tree)
        return self.tree

    @cached_property
    def tarball(self) -> Path:
        call("tar", "-cf", "tree.tar", "--exclude=.git", self.tree.name, folder=self.tree.parent)
        return self.tree.parent / "tree.tar"

    @cached_property
    def sources(self) -> Path:
        top = self.scene.workspace / "sources"
        shutil.copytree(CHECKOUT / "userspace/lib/base", top / "base")
        (top / "Makefile").write_text(
            "CFLAGS = -O2 -D_GNU_SOURCE -I.\nCC = gcc\n"
            "base.so: $(patsubst %,base/%.o,buffer error file intern memory strlist text)\n"
            "\t$(CC) -r $^ -o $@\n")
        self.scene.give(top)
        return top

    def open_8(self, wrapper: Command) -> float:
        return self.scene.time(wrapper, 100, 10000, "open", *self.files_at(8))

    def open_14(self, wrapper: Command) -> float:
        return self.scene.time(wrapper, 100, 10000, "open", *self.files_at(14))

    def stat(self, wrapper: Command) -> float:
        return self.scene.time(wrapper, 100, 10000, "stat", *self.files_at(8))

    def fork(self, wrapper: Command) -> float:
        return self.scene.time_median(wrapper, 500, "fork")

    def connect(self, wrapper: Command) -> float:
        with running(*self.scene.in_remote, sys.executable, "-c", LISTENER) as pid:
            wait_until(lambda: is_listening(pid, CONNECT_PORT), "the listener")
            return self.scene.time_median(wrapper, CONNECTIONS, "connect", REMOTE,
                                          str(CONNECT_PORT))

    def git_status(self, wrapper: Command) -> float:
        return self.scene.time(wrapper, 1, 2, "run", "git", "-C", self.repository, "status", "-s")

    def git_add(self, wrapper: Command) -> float:
        return self.scene.time(wrapper, 1, 2, "run", "git", "-C", self.repository, "add", "-A")

    def git_commit(self, wrapper: Command) -> float:
        return self.scene.time(wrapper, 1, 2, "run", "git", "-C", self.repository, *COMMITTER,
                               "-c", "maintenance.auto=false", "commit", "--allow-empty", "-qm.")

    def git_checkout(self, wrapper: Command) -> float:
        self.unpacked += 1
        folder = self.scene.workspace / f"clone{self.unpacked}"
        self.scene.as_user("git", "clone", "-q", "--no-checkout", self.repository, folder)
        subprocess.run(["sync", "--file-system", folder], check=True)
        return self.scene.time(wrapper, 0, 1, "run", "git", "-C", folder, "reset", "-q", "--hard")

    def build(self, wrapper: Command) -> float:
        is_first = "sources" not in vars(self)
        return self.scene.time(wrapper, int(is_first), 1, "run", "make", "-sBC", self.sources)

    def time_tar(self, wrapper: Command, tarball: Path) -> float:
        """Each time into a new folder: ext4 is slower to reuse what was just deleted."""
        self.unpacked += 1
        folder = self.scene.workspace / f"unpacked{self.unpacked}"
        self.scene.as_user("mkdir", folder)
        subprocess.run(["sync", "--file-system", tarball], check=True)
        return self.scene.time(wrapper, 0, 1, "run", "tar", "-xf", tarball, "-C", folder)

    def unpack(self, wrapper: Command) -> float:
        return self.time_tar(wrapper, self.scene.programs / "headers.tar.gz")

    def unpack_small(self, wrapper: Command) -> float:
        return self.time_tar(wrapper, self.tarball)
