"""doctor and status, on a healthy machine and on one whose hooks would never fire."""

import json
import re
from pathlib import Path

import pytest

from harness.daemon import LOAD_TIME, PINS
from harness.system import as_root, cgfence, cgfence_json, run, wait_until


def findings(user="dev"):
    result = cgfence("doctor", "--json", user=user, timeout=LOAD_TIME)
    found = {entry["check"]: entry for entry in map(json.loads, result.stdout.splitlines())}
    assert result.returncode == any(entry["state"] == "failed" for entry in found.values())
    return found


def test_healthy():
    found = findings()
    assert {entry["state"] for entry in found.values()} == {"ok"}
    assert {"kernel", "btf", "cgroup2", "bpf-lsm", "lsm-list", "enforcement"} <= found.keys()
    status, = cgfence_json("status")
    assert status["enforcing"] and status["running"]
    assert cgfence("status", check=True).stdout.startswith("Enforcing")


@pytest.mark.slow
def test_root_tries_the_load_after_unload(daemon):
    wait_until(lambda: not cgfence_json("ps", user="root"), "earlier sandboxes to end")
    assert cgfence("unload").returncode == 1
    cgfence("unload", user="root", check=True)
    assert daemon.process.wait(LOAD_TIME) == 0
    assert findings()["load"]["state"] == "unknown"
    found = findings("root")
    assert (found["load"]["state"], found["daemon"]["state"]) == ("ok", "failed")
    assert "sudo cgfenced" in found["daemon"]["fix"]
    assert not PINS.exists()


@pytest.fixture
def boot_line():
    return "lsm=" + Path("/sys/kernel/security/lsm").read_text().strip() + ",bpf"


@pytest.mark.no_bpf_lsm
def test_doctor_prints_the_boot_line(boot_line):
    found = findings()["lsm-list"]
    assert found["state"] == "failed" and boot_line in found["fix"]
    assert f"Fix: Boot with {boot_line} " in cgfence("doctor").stdout


@pytest.mark.no_bpf_lsm
def test_nothing_looks_enabled(boot_line, workspace):
    for _ in ("before the daemon was tried", "after"):
        status = cgfence("status")
        assert status.returncode == 1 and boot_line in status.stdout
        result = cgfence("run", "touch", "ran", cwd=workspace)
        assert result.returncode == 125 and boot_line in result.stderr
        assert not (workspace / "ran").exists()
        daemon = run("cgfenced", user="root", timeout=LOAD_TIME)
        assert daemon.returncode != 0 and boot_line in daemon.stderr
    assert "could not start" in status.stdout


@pytest.mark.no_bpf_lsm
def test_boot_line_without_securityfs(cleanup):
    booted = re.findall(r"\blsm=\S+", Path("/proc/cmdline").read_text())[-1]
    as_root("umount", "/sys/kernel/security")
    cleanup.callback(as_root, "mount", "-t", "securityfs", "securityfs", "/sys/kernel/security")
    assert f"{booted},bpf " in findings()["lsm-list"]["fix"]
