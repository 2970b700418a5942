"""What the daemon and its maps take while nothing happens."""

import json
import time
from pathlib import Path

from .scene import call

REST_SECONDS = 60
HELPERS_END_SECONDS = 70


def family(pid: int) -> list[int]:
    children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def add_up(files: list[Path], *fields: str) -> int:
    return sum(int(line.split()[1]) for file in files for line in file.read_text().splitlines()
               if line.split(":")[0] in fields)


def resident_bytes(daemon: int) -> int:
    """Libraries that several of them share count once for each."""
    return add_up([Path(f"/proc/{pid}/status") for pid in family(daemon)], "VmRSS") << 10


def wake_ups(daemon: int) -> int:
    def switches() -> int:
        return add_up([task / "status" for pid in family(daemon)
                       for task in Path(f"/proc/{pid}/task").iterdir()],
                      "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")

    time.sleep(HELPERS_END_SECONDS)
    before = switches()
    time.sleep(REST_SECONDS)
    return switches() - before


def map_sizes() -> dict[int, int]:
    """By id. 6.1 states a map's greatest size here, and 6.12 what it holds now."""
    return {entry["id"]: entry["bytes_memlock"]
            for entry in json.loads(call("bpftool", "--json", "map", "show"))}
