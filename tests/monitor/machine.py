"""The daemon's monitoring, run by driver.c, and events to feed it."""

import gzip
import json
import os
import subprocess
from pathlib import Path

from harness.system import PATIENCE, wait_until

PROGRAMS = Path(os.environ["PROGRAMS"])


def denial(target="/home/dev/.ssh/config", **members):
    return {"type": "denial", "sandbox": "fix-42", "sandbox_id": "92807076ba09", "owner": 1000,
            "policy": "base", "verdict": "denied", "op": "read", "target": target,
            "rule": "hide ~/.ssh", "count": 1, "pid": 4242, "uid": 1000, "comm": "cat",
            "exe": "/usr/bin/cat", "message": "Blocked.", **members}


def name_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().rstrip("\0")
    except OSError:
        return None


class Machine:
    def __init__(self, cleanup, folder, *sinks, **settings):
        self.folder, self.log = folder, folder / "log"
        folder.mkdir()
        self.configure(*sinks, **settings)
        self.start()
        cleanup.callback(self.stop)

    def configure(self, *sinks, **settings):
        named = [{"name": f"s{index}", **sink} for index, sink in enumerate(sinks)]
        (self.folder / "cgfenced.yaml").write_text(json.dumps({"sinks": named, **settings}))

    def start(self):
        self.process = subprocess.Popen([PROGRAMS / "monitor-driver", self.folder], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.tell()

    def stop(self):
        """It must end well, which under the sanitizers means without a leak."""
        if self.process.returncode is None:
            try:
                self.process.communicate(timeout=PATIENCE)
            finally:
                self.process.kill()
            assert self.process.returncode == 0

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def tell(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def publish(self, event, times=1):
        """Returns the newest `seq`."""
        return int(self.tell(event=event, times=times))

    def archives(self):
        return sorted(self.log.glob("events-*"))

    def await_compression(self):
        wait_until(lambda: all(path.suffix == ".gz" for path in self.archives()), "compression")

    def events(self, **members):
        self.await_compression()
        text = b"".join(gzip.decompress(path.read_bytes()) for path in self.archives())
        text += (self.log / "events.jsonl").read_bytes()
        events = map(json.loads, text.split(b"\n")[:-1])
        return [event for event in events if members.items() <= event.items()]

    def trouble(self, **members):
        """Waits for the first report of a fault."""
        return wait_until(lambda: self.events(healthy=False, **members), "a health event")[0]

    def position(self, sink="s0"):
        path = self.folder / f"sinks/{sink}.json"
        return json.loads(wait_until(lambda: path.read_text().strip("\0"), "a position"))["done"]

    def await_position(self, seq, sink="s0"):
        wait_until(lambda: self.position(sink) >= seq, f"{sink} to be done with event {seq}")

    def children(self, monitor=False):
        """The workers and the compressor, or else cgfence-monitor."""
        pids = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        return [int(pid) for pid in pids.split()
                if (name_of(pid) == "cgfence-monitor") == monitor]

    def verify(self, *options):
        return subprocess.run([PROGRAMS / "cgfence", "verify-log", self.log, *options], text=True,
                              capture_output=True)


def await_records(collector, count):
    wait_until(lambda: len(collector.records()) >= count, f"{count} records")
    return collector.records()


def await_seq(collector, seq):
    """The numbers that have arrived, once `seq` has."""
    def numbers():
        return [record["seq"] for record in collector.records()]
    wait_until(lambda: seq in numbers(), f"event {seq} to arrive")
    return numbers()
