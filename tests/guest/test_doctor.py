"""doctor and status, on a healthy machine and on one whose hooks would never fire."""

import json
import re
from pathlib import Path

import pytest

from harness import btf
from harness.daemon import LOAD_TIME, PINS
from harness.probe import OK
from harness.system import as_root, cgfence, cgfence_json, run, wait_until


def findings(user="dev"):
    result = cgfence("doctor", "--json", user=user, timeout=LOAD_TIME)
    found = {entry["check"]: entry for entry in map(json.loads, result.stdout.splitlines())}
    assert result.returncode == any(entry["state"] == "failed" for entry in found.values())
    return found


def test_healthy():
    found = findings()
    assert {entry["state"] for entry in found.values()} == {"ok"}
    assert {"kernel", "btf", "cgroup2", "bpf-lsm", "lsm-list", "shortcuts",
            "enforcement"} <= found.keys()
    status, = cgfence_json("status")
    assert status["enforcing"] and status["running"]
    assert cgfence("status", check=True).stdout.startswith("Enforcing")


def unload(daemon):
    wait_until(lambda: not cgfence_json("ps", user="root"), "earlier sandboxes to end")
    cgfence("unload", user="root", check=True)
    assert daemon.process.wait(LOAD_TIME) == 0


@pytest.mark.slow
def test_lost_shortcuts_show_and_the_rules_hold(daemon, cleanup, sandbox):
    unload(daemon)
    fields = ("d_iname", "d_shortname", "mnt_instance", "mnt_next_for_sb")
    with btf.renamed({name: name.upper() for name in fields}):
        daemon.start()
    cleanup.callback(unload, daemon)
    assert findings()["shortcuts"]["state"] == "warning"
    report = cgfence("doctor", check=True).stdout
    assert "short-name shortcut is lost" in report and "fresh-mount shortcut is lost" in report
    box = sandbox()
    assert [box.read(name) for name in ("README", ".env") * 2] == [OK, "EACCES"] * 2


@pytest.mark.slow
def test_root_tries_the_load_after_unload(daemon):
    assert cgfence("unload").returncode == 1
    unload(daemon)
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
    assert "Fix: Run `sudo cgfence setup` " in cgfence("doctor").stdout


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
