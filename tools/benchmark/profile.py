"""Where a piece of work spends its time, by sampling the whole machine with perf."""

import os
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from .scene import Failure, call

# A prime, so that samples do not keep step with a loop.
PERIOD_NANOSECONDS = 20011
LINES = 25
WORKERS = {"stopwatch", "git", "tar", "gzip", "make", "cc1", "as", "ld"}

Samples = Counter[tuple[str, str]]


def sample(folder: Path, work: Callable[[], object], key: str) -> Samples:
    """By program, and by `key`: "sym" for the function or "dso" for the file that holds it."""
    data = folder / "perf.data"
    orders, answers = os.pipe(), os.pipe()
    theirs = (orders[0], answers[1])
    with subprocess.Popen(
            ["perf", "record", "--quiet", "--all-cpus", "--event", "cpu-clock:I", "--count",
             str(PERIOD_NANOSECONDS), "--no-buildid", "--mmap-pages", "32M", "--delay", "-1",
             "--control", f"fd:{theirs[0]},{theirs[1]}", "--output", data],
            pass_fds=theirs, stdout=subprocess.DEVNULL) as perf:
        for descriptor in theirs:
            os.close(descriptor)
        try:
            os.write(orders[1], b"enable\n")
            if not os.read(answers[0], 8):
                raise Failure("perf cannot sample. Install linux-perf")
            work()
        finally:
            perf.send_signal(signal.SIGINT)
    os.close(orders[1])
    os.close(answers[0])
    rows = [line.split() for line in call(
        "perf", "report", "--stdio", "--quiet", "--input", data, "--fields",
        f"sample,comm,{key}").splitlines() if line.strip()]
    samples: Samples = Counter()
    for row in rows:
        samples[row[1], row[-1]] += int(row[0])
    return samples


def show(title: str, samples: Samples) -> None:
    print(f"bench: {title}: {samples.total():,} samples, one each {PERIOD_NANOSECONDS:,} ns",
          *(f"{count:8,}  {program}  {place}"
            for (program, place), count in samples.most_common(LINES)),
          sep="\n", file=sys.stderr, flush=True)


def show_added(title: str, alone: Samples, inside: Samples) -> None:
    """What the work's own processes do more of in the sandbox."""
    show(f"added to {title}", Counter({
        key: inside[key] - alone[key] for key in {*inside, *alone} if key[0] in WORKERS}))
