"""Sandboxes leave nothing behind."""

import json
import os
import time
from pathlib import Path

import pytest

from harness.daemon import PINS, request
from harness.system import as_root, make_file, run, wait_until

MEMORY_ALLOWANCE = 1 << 20
# Caches and per-object storage are left out: the kernel bounds and frees those by itself.
KEYED_MAPS = ("hash", "percpu_hash", "hash_of_maps", "lpm_trie")
# Each sandbox comes to own a file in /tmp, a terminal and a socket, and is denied twice.
JOB = """
: >"/tmp/churn-$$"; : </dev/ptmx; read -r <.env; : >/dev/udp/192.0.2.5/9; : >/dev/udp/192.0.2.4/9
"""


def bpftool(*arguments):
    return json.loads(as_root("bpftool", "--json", *arguments))


def holdings(daemon):
    maps = bpftool("map", "show")
    return {
        "maps": len(maps),
        "entries": {each["name"]: len(bpftool("map", "dump", "id", each["id"]))
                    for each in maps if each["type"] in KEYED_MAPS},
        "pins": sorted(PINS.rglob("*")),
        "cgroups": sorted(folder for folder, _, _ in os.walk("/sys/fs/cgroup")),
        "descriptors": len(os.listdir(f"/proc/{daemon.process.pid}/fd")),
        "records": os.listdir("/run/cgfence/sandboxes"),
        "private folders": sorted(Path("/tmp").glob("cgfence-*")),
    }


def churn(count, workspace):
    run("bash", "-c", f"seq {count} | xargs -P2 -I@ cgfence run --host 192.0.2.4:9 -- bash job",
        cwd=workspace, check=True, timeout=count * 10)
    wait_until(lambda: request("list")["sandboxes"] == [], "every sandbox to end")
    as_root("sh", "-c", "rm /tmp/churn-*")
    time.sleep(1)  # the kernel frees maps after a grace period


@pytest.mark.soak
def test_sandboxes_leave_nothing_behind(daemon, scale, events, workspace):
    count = scale(20, 2000)
    make_file(workspace / "job", JOB)
    churn(4, workspace)
    before, memory = holdings(daemon), daemon.memory("RssAnon")
    churn(count, workspace)
    after = holdings(daemon)
    # Another user's idle helper may have ended meanwhile.
    assert after.pop("descriptors") <= before.pop("descriptors")
    assert after == before
    assert daemon.memory("RssAnon") - memory < MEMORY_ALLOWANCE
    assert len(events.matching(type="start")) == len(events.matching(type="stop")) == count + 4
    assert len(events.matching(type="denial", op="read")) == count + 4


def test_a_killed_launcher_leaves_no_sandbox(box):
    folder = box.cgroup
    box.spawn()
    box.process.kill()
    box.finish()
    wait_until(lambda: not folder.exists(), "the cgroup to go")
