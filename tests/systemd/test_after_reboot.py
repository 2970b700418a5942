"""The second boot. These run in order: each leaves the machine as the next one needs it."""

import json
import shutil
from pathlib import Path

import pytest

from harness.daemon import EVENT_LOG, PINS
from harness.system import as_root, cgfence, cgfence_json, make_file, run, wait_until

from machine import (PREPARED, UNIT, dpkg, install, is_confining, logged_in, show, systemctl,
                     unit_file)
from rollout import AGENT, CUSTOMERS

PROJECT = Path("/home/dev/project")


def assert_nothing_is_loaded():
    assert not PINS.exists()
    wait_until(lambda: "guard_open" not in as_root("bpftool", "prog"), "the programs to go")


def test_the_service_is_back_before_anyone_can_log_in(standing_login):
    assert Path("/var/lib/first-boot").read_text() != Path(
        "/proc/sys/kernel/random/boot_id").read_text()
    assert 0 < int(show(UNIT, "ActiveEnterTimestampMonotonic")) < int(
        show("systemd-user-sessions", "ActiveEnterTimestampMonotonic"))
    assert cgfence("status").returncode == 0 and cgfence_json("ps") == []
    assert is_confining()


def test_the_bundle_holds_while_its_server_is_away():
    assert cgfence_json("status")[0]["policy_serial"] == 2
    with pytest.raises(PermissionError):
        run(AGENT)
    result = logged_in("cgfence", "run", "--read", CUSTOMERS.parent, "--", "cat", CUSTOMERS)
    assert result.returncode == 1 and "Permission denied" in result.stderr


def test_the_log_goes_on():
    events = [json.loads(line) for line in EVENT_LOG.read_text().splitlines()]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert "cut-short" in [event.get("sandbox") for event in events[:-3]]
    assert cgfence("verify-log", user="root").returncode == 0


def test_the_copy_can_be_applied():
    assert (PROJECT / "README").read_text() == "readme\n"
    logged_in("cgfence", "apply", "overnight", check=True)
    assert (PROJECT / "README").read_text() == "changed\n"


def test_a_purge_leaves_nothing():
    result = dpkg("--purge", "cgfence")
    assert result.returncode == 0 and "setup" not in result.stdout, result.stderr
    assert show(UNIT, "LoadState", "ActiveState") == ["not-found", "inactive"]
    assert_nothing_is_loaded()
    for folder in ("/etc", "/run", "/var/lib", "/var/log", "/usr/libexec", "/usr/share"):
        assert not Path(folder, "cgfence").exists()


def test_without_the_lsm_it_installs_and_points_to_setup(cleanup):
    """Only the list is replaced, so this tests the package's scripts and not the daemon."""
    lsms = "/sys/kernel/security/lsm"
    as_root("mount", "--bind", make_file("/run/lsms", "landlock,yama,apparmor", "root"), lsms)
    cleanup.callback(as_root, "umount", lsms)
    with unit_file(f"{UNIT}.d/fail.conf", "[Service]\nExecStartPre=/bin/false\nRestart=no\n"):
        assert "sudo cgfence setup" in install("first.deb")
        assert show(UNIT, "ActiveState") == "failed"


def test_a_purge_keeps_what_undoes_a_change_of_the_boot():
    record = make_file("/var/lib/cgfence/setup.json", '{"version": 1, "loader": "grub"}', "root")
    make_file("/var/lib/cgfence/sinks/position", user="root")
    result = dpkg("--purge", "cgfence")
    assert result.returncode == 0 and "cgfence setup --undo" in result.stdout, result.stderr
    assert list(record.parent.iterdir()) == [record]


def test_make_install_from_a_clone_that_is_gone():
    shutil.copytree(PREPARED / "from-clone/usr/local", "/usr/local", dirs_exist_ok=True)
    as_root("systemd-sysusers", "cgfence.conf")
    systemctl("enable", "--now", "cgfenced")
    assert show(UNIT, "FragmentPath") == f"/usr/local/lib/systemd/system/{UNIT}"
    assert is_confining()
    systemctl("stop", UNIT)
    assert PINS.exists()
    as_root("cgfenced", "--unload")
    assert_nothing_is_loaded()
