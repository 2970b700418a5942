"""Leaves what test_after_reboot.py looks for."""

from pathlib import Path

from harness.system import as_root

from machine import UNIT, logged_in, systemctl


def test_a_copy_is_left_for_review(workspace):
    logged_in("cgfence", "run", "--copy", "--name", "overnight", "--", "sh", "-c",
              "echo changed >README; ! cat ../../copy.json", check=True)
    assert (workspace / "README").read_text() == "readme\n"


def test_a_sandbox_is_left_running(workspace, events):
    as_root("systemd-run", "--uid=dev", f"--working-directory={workspace}", "cgfence", "run",
            "--name", "cut-short", "--", "sleep", "1000")
    events.wait_for(type="start", sandbox="cut-short", timeout=60)
    assert systemctl("is-enabled", UNIT) == "enabled\n"
    Path("/var/lib/first-boot").write_text(Path("/proc/sys/kernel/random/boot_id").read_text())
