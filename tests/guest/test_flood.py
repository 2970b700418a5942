"""A flood of denials, a full disk and a stalled reader."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.daemon import request
from harness.hammer import Hammer
from harness.probe import OK
from harness.system import as_root, spawn, wait_until

MEMORY_ALLOWANCE = 16 << 20


@pytest.mark.soak
@pytest.mark.parametrize("act", ["read:.env", "create:../elsewhere/new-"],
                         ids=["one name", "every name new"])
def test_a_flood(act, scale, box, daemon, cleanup, events, home, workspace):
    count = scale(20_000, 1_000_000)
    Path(f"/proc/{daemon.process.pid}/clear_refs").write_text("5")  # resets the peak
    before = daemon.memory()
    flood = Hammer(cleanup, "flood", count, act, "read:../.ssh/id_ed25519", cwd=workspace)
    flood.wait_for_middle()
    assert box.read(".env") == "EACCES" and box.read("README") == OK
    assert flood.outcomes() == [{"EACCES": count}, {"ENOENT": 1}]
    events.wait_for(60, type="stop", sandbox=flood.name)
    assert events.refusals(flood.name) == count + 1
    assert events.matching(type="denial", sandbox=flood.name, target=home / ".ssh/id_ed25519")
    assert [event["target"] for event in box.finish()] == [f"{workspace}/.env"]
    assert daemon.memory("VmHWM") - before < MEMORY_ALLOWANCE


def test_a_flood_while_the_daemon_is_stalled(box, daemon, cleanup, events, workspace):
    loop = Hammer(cleanup, "try", "create:../elsewhere/new-", "read:README", cwd=workspace)
    daemon.process.send_signal(signal.SIGSTOP)
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    for _ in range(300):
        assert box.read(".env") == "EACCES" and box.read("README") == OK
    time.sleep(2)
    daemon.process.send_signal(signal.SIGCONT)
    refused, allowed = loop.outcomes()
    assert set(refused) == {"EACCES"} and set(allowed) == {"r"}
    events.wait_for(60, type="stop", sandbox=loop.name)
    assert events.refusals(loop.name) == refused["EACCES"]
    assert box.finish() and events.refusals(box.name) == 300


def test_a_stalled_reader_blocks_nothing(box, cleanup, events, workspace):
    reader = spawn("cgfence", "events", "--follow", "--json", stdout=subprocess.PIPE)
    cleanup.callback(reader.wait)
    cleanup.callback(reader.kill)
    flood = Hammer(cleanup, "flood", 3000, f"create:../elsewhere/{'x' * 200}", "read:README",
                   cwd=workspace)
    assert flood.outcomes() == [{"EACCES": 3000}, {"r": 1}]
    events.wait_for(60, type="stop", sandbox=flood.name)
    assert events.refusals(flood.name) == 3000
    assert box.read(".env") == "EACCES"
    box.denial(op="read")


def test_a_full_disk_blocks_nothing(box, sandbox, cleanup, home):
    space = os.statvfs("/var/log")
    used = (space.f_blocks - space.f_bfree) * space.f_bsize
    # With room to spare, as the log may grow meanwhile.
    as_root("mount", "-o", f"remount,size={used + (4 << 20)}", "/var/log")
    cleanup.callback(as_root, "mount", "-o", "remount,size=50%", "/var/log")
    cleanup.callback(os.unlink, "/var/log/filler")
    refused = []

    def is_told():
        # Again each time, as compressing an earlier test's log frees space.
        with open("/var/log/filler", "ab", buffering=0) as filler:
            with pytest.raises(OSError, match="No space left"):
                while True:
                    filler.write(bytes(1 << 20))
        for _ in range(10):
            refused.append(box.create(home / f"new-{len(refused)}"))
        assert set(refused) == {"EACCES"} and box.read("README") == OK
        return request("status")["log_problem"]
    wait_until(is_told, "status to tell of the full disk")
    late = sandbox()
    assert late.read(".env") == "EACCES" and late.read("README") == OK

    as_root("mount", "-o", "remount,size=50%", "/var/log")
    box.read(".env")
    box.denial(op="read")
    assert request("status")["log_problem"] is None
    box.finish()
    assert box.log.refusals(box.name) == len(refused) + 1
