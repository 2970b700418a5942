"""dpkg replaces the programs under a running sandbox, but will not remove them."""

import os

from harness.daemon import PINS
from harness.hammer import Hammer
from harness.network import LISTED, UNLISTED
from harness.probe import OK
from harness.system import cgfence, cgfence_json

from machine import LOGIN, UNIT, dpkg, install, show, systemctl


def test_an_upgrade_leaves_no_gap(workspace, cleanup, events):
    programs, daemon = os.listdir(PINS / "programs"), show(UNIT, "MainPID")
    loop = Hammer(cleanup, "try", "read:.env", "read:README", f"connect:{UNLISTED}:22",
                  f"connect:{LISTED}:22", flags=("--host", f"{LISTED}:22"), through=LOGIN,
                  user="root")
    assert "cgfence setup" not in install("next.deb")
    assert show(UNIT, "MainPID") not in (daemon, "0")
    new, = os.listdir(PINS / "programs")
    assert [new] != programs
    assert [each["name"] for each in cgfence_json("ps")] == [loop.name]
    secret, readme, unlisted, listed = loop.outcomes()
    assert [set(each) for each in (secret, readme, unlisted, listed)] == [
        {"EACCES"}, {"r"}, {"EACCES"}, {OK}]
    events.wait_for(type="stop", sandbox=loop.name)
    assert events.refusals(loop.name) == secret["EACCES"] + unlisted["EACCES"]


def test_removal_is_refused_while_a_sandbox_runs(box):
    for stopped in (False, True):
        if stopped:
            systemctl("stop", UNIT)
        result = dpkg("--purge", "cgfence")
        assert result.returncode != 0 and "would go free" in result.stderr
        assert (box.read(".env"), box.read("README")) == ("EACCES", OK)
        assert cgfence("status").returncode == 0
