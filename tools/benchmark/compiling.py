"""Reading and compiling a large policy, by the clock. It needs no kernel, so it runs natively."""

import subprocess
import tempfile
import time
from pathlib import Path

from .peers import write_large_policy

RUNS = 5


def nanoseconds(cgfence: Path, rules: int) -> float:
    """The quickest of several runs of `cgfence check`, which compiles what the daemon would."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "project").mkdir()
        policy = write_large_policy(Path(name) / "large.yaml", rules)
        times = []
        for _ in range(RUNS):
            start = time.monotonic_ns()
            subprocess.run([cgfence, "check", policy], cwd=f"{name}/project", env={"HOME": name},
                           check=True, stdout=subprocess.DEVNULL)
            times.append(time.monotonic_ns() - start)
    return min(times)
