"""Where the benchmark runs: a home, a cgroup and a remote host, all gone when it ends."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent.parent
CGROUP = Path("/sys/fs/cgroup/cgfence-bench")
UID = 65534
AS_USER = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
REMOTE = "192.0.2.2"
SITE = "bulk.example.org"
# Covered with empty ones, so that the machine's own settings and logs stay as they are.
DAEMON_FOLDERS = ("/run/cgfence", "/var/log/cgfence", "/var/lib/cgfence", "/etc/cgfence")

Command = Sequence[str | Path]


class Failure(Exception):
    """Something that the benchmark needs did not work."""


def call(*command: str | Path, text: str = "", folder: Path | None = None) -> str:
    done = subprocess.run(command, input=text, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"`{' '.join(map(str, command))[:300]}` failed: {done.stderr}")
    return done.stdout


def wait_until(condition: Callable[[], object], what: str) -> None:
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.1)
    raise Failure(f"gave up waiting for {what}")


@contextmanager
def running(*command: str | Path, folder: Path | None = None) -> Iterator[int]:
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def remove_cgroups(top: Path) -> None:
    (top / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text(), "processes to end")
    for folder, _, _ in os.walk(top, topdown=False):
        with suppress(FileNotFoundError):
            os.rmdir(folder)


class Scene:
    """Must be made by root, in a guest or in mount and network namespaces of its own."""

    def __init__(self, stack: ExitStack, programs: Path, by_clock: bool,
                 under_systemd: bool) -> None:
        self.stack = stack
        self.by_clock = by_clock
        self.home = Path(tempfile.mkdtemp(prefix="cgfence-bench-", dir="/home"))
        stack.callback(shutil.rmtree, self.home)
        self.home.chmod(0o755)
        self.workspace = self.home / "project"
        self.programs = Path(shutil.copytree(programs, self.home / "programs", symlinks=True))
        for name in ("project", "tmp"):
            (self.home / name).mkdir()
        (self.home / "secret").touch()
        self.give(self.home)
        os.environ.clear()
        os.environ.update(HOME=str(self.home), TMPDIR=str(self.home / "tmp"), LANG="C",
                          PATH=f"{self.programs}/bin:/usr/sbin:/usr/bin:/sbin:/bin")
        # A cgroup made by hand would spare the daemon its scopes.
        if not under_systemd:
            self.enter_cgroup()
        self.cover_machine()
        self.in_remote = self.make_remote()

    def give(self, path: Path) -> None:
        call("chown", "-R", f"{UID}:{UID}", path)

    def enter_cgroup(self) -> None:
        before = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
        CGROUP.mkdir()
        self.stack.callback(remove_cgroups, CGROUP)
        (CGROUP / "cgroup.procs").write_text("0")
        self.stack.callback((CGROUP.parent / before / "cgroup.procs").write_text, "0")

    def cover_machine(self) -> None:
        for folder in map(Path, DAEMON_FOLDERS):
            if not folder.exists():
                folder.mkdir()
                self.stack.callback(folder.rmdir)
            call("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
            self.stack.callback(call, "umount", "--lazy", folder)
        call("mount", "-t", "bpf", "bpf", "/sys/fs/bpf")
        (self.home / "hosts").write_text(f"127.0.0.1 localhost\n{REMOTE} {SITE}\n")
        call("mount", "--bind", self.home / "hosts", "/etc/hosts")

    def make_remote(self) -> list[str]:
        """Returns the words that run a command on the remote host."""
        holder = self.stack.enter_context(running("unshare", "--net", "sleep", "infinity"))
        wait_until(lambda: os.readlink(f"/proc/{holder}/ns/net") != os.readlink(
            "/proc/self/ns/net"), "a network namespace")
        enter = ["nsenter", f"--net=/proc/{holder}/ns/net"]
        raise_link = "link set lo up\naddress add {}/24 dev eth0\nlink set eth0 up\n"
        call("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns",
             str(holder))
        call("ip", "-batch", "-", text=raise_link.format("192.0.2.1"))
        call(*enter, "ip", "-batch", "-", text=raise_link.format(REMOTE))
        return enter

    def as_user(self, *command: str | Path, folder: Path | None = None) -> str:
        return call(*AS_USER, *command, folder=folder or self.workspace)

    def time(self, wrapper: Command, warm_ups: int, rounds: int, *act: str | Path,
             folder: Path | None = None) -> float:
        """What one round costs the processes that do it."""
        clock, cpu = self.as_user(*wrapper, "stopwatch", str(warm_ups), str(rounds), *act,
                                  folder=folder).split()[-2:]
        return float(clock if self.by_clock else cpu)

    def time_median(self, wrapper: Command, rounds: int, *act: str) -> float:
        """For an act whose cost varies, with the allocators' state, by more than a hook adds."""
        return float(self.as_user(*wrapper, "setarch", "--addr-no-randomize", "stopwatch",
                                  "median", "0", str(rounds), *act).split()[-1])

    def time_everyone(self, rounds: int, *command: str | Path, folder: Path | None = None) -> float:
        """What one run costs with the work of daemons and servers counted in."""
        def used() -> int:
            time.sleep(0.3)
            own = time.process_time_ns()
            return sum(int(file.read_text().split()[1])
                       for file in CGROUP.parent.glob("*/cpu.stat")) * 1000 - own

        self.time([], 1, 1, "run", *command, folder=folder)
        start = used()
        self.time([], 0, 1, "stat", "/")
        middle = used()
        each = self.time([], 0, rounds, "run", *command, folder=folder)
        return each if self.by_clock else (used() - middle - (middle - start)) / rounds
