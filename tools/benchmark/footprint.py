"""What the daemon and its maps take while nothing happens."""

import json
import time
from pathlib import Path
from typing import Any

from .scene import call

REST_SECONDS = 60
HELPERS_END_SECONDS = 70
NO_PREALLOC, BUCKET_BYTES, ELEMENT_BYTES = 1, 16, 48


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


def held_bytes(entry: dict[str, Any]) -> int:
    """For a kernel that states what a map could hold. This is how later ones count."""
    def padded(field: str) -> int:
        return int(entry[field] + 7) // 8 * 8

    most = int(entry["max_entries"])
    if entry["type"] == "ringbuf":
        return most
    if entry["type"] == "array":
        return most * padded("bytes_value")
    if "hash" not in entry["type"]:
        return int(entry["bytes_memlock"])
    elements = len(json.loads(call("bpftool", "--json", "map", "dump", "id", str(entry["id"])))) \
        if entry["flags"] & NO_PREALLOC else most
    return (BUCKET_BYTES << (most - 1).bit_length()) + elements * (
        ELEMENT_BYTES + padded("bytes_key") + padded("bytes_value"))


def map_sizes() -> dict[int, int]:
    """By id. A kernel that says that a ring buffer holds nothing is one from before 6.4."""
    maps = json.loads(call("bpftool", "--json", "map", "show"))
    is_stated = all(entry["bytes_memlock"] for entry in maps if entry["type"] == "ringbuf")
    return {entry["id"]: entry["bytes_memlock"] if is_stated else held_bytes(entry)
            for entry in maps}
