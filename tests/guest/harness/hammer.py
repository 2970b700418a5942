"""The loops of programs/hammer.c."""

import subprocess
from collections import defaultdict

from .sandbox import serial
from .system import spawn


class Hammer:
    """Starts `hammer ARGUMENTS` under `cgfence run FLAGS`, or unconfined when flags is None."""

    def __init__(self, cleanup, *arguments, flags=(), cpu=None, through=(), **options):
        self.name = f"hammer-{next(serial)}"
        pinned = () if cpu is None else ("taskset", "-c", cpu)
        launcher = () if flags is None else ("cgfence", "run", "--name", self.name, *flags, "--")
        errors = cleanup.enter_context(open(f"/run/{self.name}.stderr", "w+", errors="replace"))
        self.process = spawn(*through, *pinned, *launcher, "hammer", *arguments, text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             **{"stderr": errors} | options)
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.stdin.close)
        cleanup.callback(self.process.terminate)
        if self.process.stdout.readline() != "ready\n":
            errors.seek(0)
            raise AssertionError(f"hammer did not start: {errors.read()}")

    def wait_for_middle(self):
        assert self.process.stdout.readline() == "middle\n"

    def outcomes(self):
        """Ends the loop; returns an {outcome: count} for each act."""
        self.process.stdin.close()
        counts = defaultdict(dict)
        for line in self.process.stdout:
            if line != "middle\n":
                index, outcome, count = line.split()
                counts[index][outcome] = int(count)
        return list(counts.values())
