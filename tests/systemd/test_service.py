"""The daemon as a service of systemd's."""

import json
import os
import re
import signal
from pathlib import Path

from harness.probe import OK
from harness.system import as_root, cgfence, cgfence_json, make_file, make_folder, run, wait_until

from machine import SLOW, UNIT, daemon_with, processes_of, show, status_of, systemctl

WORST_EXPOSURE = 5.9


def test_it_runs_hardened_and_is_ready_once_started(sandbox):
    assert cgfence("doctor").returncode == 0
    daemon = status_of(show(UNIT, "MainPID"))
    assert (daemon["NoNewPrivs"], daemon["Seccomp"]) == ("1", "2")
    assert not int(daemon["CapBnd"], 16) & 1 << 16, "it could load modules"
    sandbox(policy={"network": {"allow": ["api.example.test:443"]}})
    wait_until(lambda: ("cgfence-gateway", "_cgfence") in processes_of(UNIT), "the gateway")
    report = as_root("systemd-analyze", "security", UNIT)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= WORST_EXPOSURE, report


def test_it_follows_the_mounts_of_the_host(sandbox, workspace, cleanup):
    assert os.readlink(f"/proc/{show(UNIT, 'MainPID')}/ns/mnt") == os.readlink("/proc/1/ns/mnt")
    box = sandbox(policy={"files": {"deny": ["disk/secret"]}})
    as_root("mount", "-t", "tmpfs", "tmpfs", make_folder(workspace / "disk"))
    cleanup.callback(as_root, "umount", "--lazy", workspace / "disk")
    secret, plain = make_file(workspace / "disk/secret"), make_file(workspace / "disk/plain")
    assert (box.read(secret), box.read(plain)) == ("EACCES", OK)
    assert box.denial(op="read")["target"] == str(secret)


def test_it_refuses_mounts_of_its_own():
    with daemon_with("PrivateTmp=yes\nRestart=no"):
        assert run("systemctl", "restart", UNIT, user="root", timeout=SLOW).returncode != 0
        assert "PrivateTmp=" in show(UNIT, "StatusText")
        found = {finding["check"]: finding for finding in map(
            json.loads, cgfence("doctor", "--json").stdout.splitlines())}
        assert "mounts of its own" in found["last-start"]["detail"]
        assert "systemctl enable --now cgfenced" in found["daemon"]["fix"]
    assert cgfence("status").returncode == 0


def test_the_watchdog_replaces_a_daemon_that_hangs(box):
    with daemon_with("WatchdogSec=6\nLimitCORE=0"):
        systemctl("restart", UNIT)
        pid, first = show(UNIT, "MainPID", "WatchdogTimestampMonotonic")
        wait_until(lambda: int(show(UNIT, "WatchdogTimestampMonotonic")) > int(first) + 2e6,
                   "a sign of life")
        os.kill(int(pid), signal.SIGSTOP)
        assert (box.read(".env"), box.read("README")) == ("EACCES", OK)
        wait_until(lambda: not Path(f"/proc/{pid}").exists(), "the watchdog")
        wait_until(lambda: show(UNIT, "ActiveState", "NRestarts") == ["active", "1"], "a restart")
        assert [each["name"] for each in cgfence_json("ps")] == [box.name]
        box.denial(op="read")
