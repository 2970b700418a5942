"""The steps of docs/fleet.md. The bundle stays, for the second boot."""

import shutil
from pathlib import Path

import pytest

from harness.admin import Admin
from harness.fleet import Publisher
from harness.probe import OK
from harness.system import make_file, run, wait_until

from machine import journal, logged_in
from rollout import AGENT, CUSTOMERS, bundles


def wait_for_verdicts(verdict):
    def targets():
        return {each["target"] for each in journal() if each.get("verdict") == verdict}
    wait_until(lambda: {str(AGENT), str(CUSTOMERS)} <= targets(), f"{verdict} in the journal")


def test_from_a_pilot_to_enforcement(sandbox, cleanup):
    pilot, enforcement = bundles()
    make_file(CUSTOMERS, user="root")
    shutil.copy("/bin/true", make_file(AGENT, user="root"))
    admin, server = Admin(None), Publisher(Path("/run/policy"), 8443)
    cleanup.enter_context(server.serving())
    server.publish(pilot)
    admin.settings({"sinks": [{"type": "journald"}], "bundle": {
        "url": server.url, "keys": [server.key.public],
        "ca_file": shutil.copy(server.certificate, "/etc/cgfence")}})
    box = sandbox("--audit")
    assert box.read(CUSTOMERS) == OK and run(AGENT).returncode == 0
    wait_for_verdicts("would-deny")

    server.publish(enforcement)
    admin.reload()
    assert (box.read(CUSTOMERS), box.read("README")) == ("EACCES", OK)
    with pytest.raises(PermissionError):
        run(AGENT)
    wait_for_verdicts("denied")
    logged_in("cgfence", "run", "-p", "claude-code", "-p", "acme", "--read", AGENT, "--", AGENT,
              check=True)
