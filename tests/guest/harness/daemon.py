"""The daemon under test, its control socket and its log."""

import glob
import gzip
import json
import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from .system import PATIENCE, cgfence, spawn, wait_until

CONTROL_SOCKET = "/run/cgfence/control.sock"
INSIDE_SOCKET = "/run/cgfence/inside.sock"
EVENT_LOG = Path("/var/log/cgfence/events.jsonl")
OUTPUT = Path("/var/log/cgfenced.log")
PINS = Path("/sys/fs/bpf/cgfence")
GATEWAY = "cgfence-gateway"
LOAD_TIME = 180
MEASURING_COVERAGE = Path("/usr/local/share/cgfence/coverage").exists()


def program_of(pid):
    """None once the process has ended."""
    try:
        return Path(f"/proc/{pid}/exe").readlink().name
    except (FileNotFoundError, ProcessLookupError):
        return None


def status_of(pid):
    return dict(re.findall(r"(\w+):[ \t]*(.*)", Path(f"/proc/{pid}/status").read_text()))


class Daemon:
    def __init__(self):
        self.process = None

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def launch(self, program="cgfenced"):
        with open(OUTPUT, "ab") as output:
            self.process = spawn(program, user="root", stdout=output, stderr=subprocess.STDOUT)

    def start(self, program="cgfenced"):
        self.launch(program)
        wait_until(self.ready, "the daemon to be healthy", LOAD_TIME)

    def ready(self):
        assert self.running, f"the daemon exited:\n{OUTPUT.read_text(errors='replace')[-6000:]}"
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(CONTROL_SOCKET):
                return False
        return cgfence("status", user="root", timeout=LOAD_TIME).returncode == 0

    def memory(self, field="VmRSS"):
        """In bytes."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) << 10

    def child_programs(self):
        """The name of each child's program, by its pid. Short jobs come and go."""
        programs = {}
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                for pid in map(int, (thread / "children").read_text().split()):
                    programs[pid] = program_of(pid)
        return {pid: name for pid, name in programs.items() if name}

    def children(self):
        """A pid for each name. For a helper that each user has, see helpers()."""
        return {name: pid for pid, name in self.child_programs().items()}

    def helpers(self, program):
        return {pid for pid, name in self.child_programs().items() if name == program}

    def restart(self, program="cgfenced"):
        """Afterwards only users who need one have a gateway."""
        assert self.stop() == 0
        self.start(program)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        # A build for coverage saves its counts on this signal, and then kills itself.
        self.process.send_signal(signal.SIGRTMAX if MEASURING_COVERAGE else signal.SIGKILL)
        self.process.wait(PATIENCE)


def request(op, **members):
    """One request as root, straight to the socket; returns the reply."""
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        client.connect(CONTROL_SOCKET)
        client.sendall(json.dumps({"v": 1, "op": op, **members}).encode() + b"\n")
        return json.loads(client.makefile("rb").readline())


def rotated_files():
    """By the names that they have until they are compressed."""
    return {path.removesuffix(".gz") for path in glob.glob(f"{EVENT_LOG.parent}/events-*")}


def read_rotated(path):
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return gzip.decompress(Path(f"{path}.gz").read_bytes())


class EventLog:
    """The events written since this object was made, across rotations."""

    def __init__(self):
        self.rotated = None
        while self.rotated != (rotated := rotated_files()):
            self.rotated = rotated
            self.offset = EVENT_LOG.stat().st_size if EVENT_LOG.exists() else 0
        self.lines, self.seen = [], []

    def take(self, text):
        whole, newline, _ = text.rpartition(b"\n")
        self.offset += len(whole + newline)
        lines = whole.decode().splitlines()
        self.lines += lines
        self.seen += map(json.loads, lines)

    def catch_up(self):
        text = b""
        with suppress(FileNotFoundError), open(EVENT_LOG, "rb") as log:
            log.seek(self.offset)
            text = log.read()
        if not (rotated := sorted(rotated_files() - self.rotated)):
            return self.take(text)
        for path in rotated:
            self.take(read_rotated(path)[self.offset:])
            self.offset = 0
        self.rotated.update(rotated)
        self.catch_up()

    def matching(self, **fields):
        self.catch_up()
        wanted = {key: str(value) if isinstance(value, Path) else value
                  for key, value in fields.items()}
        return [event for event in self.seen if wanted.items() <= event.items()]

    def wait_for(self, timeout=20, **fields):
        """The first event with these fields."""
        try:
            return wait_until(lambda: self.matching(**fields), f"an event {fields}", timeout)[0]
        except AssertionError as error:
            recent = "\n".join(json.dumps(event) for event in self.seen[-8:])
            raise AssertionError(f"{error}; the newest are:\n{recent}") from None

    def refusals(self, sandbox):
        """The sum that must equal what was refused."""
        return sum(event["count"] for event in self.matching(sandbox=sandbox)
                   if event["type"] in ("denial", "lost"))
