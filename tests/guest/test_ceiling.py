"""The heart of the ceiling and of `require`. fleet_*.py have the rest."""

import shutil

from harness.network import LISTED, UNLISTED, connect
from harness.probe import OK
from harness.system import cgfence, make_file


def test_a_ceiling_reaches_running_sandboxes_and_audit_mode(admin, sandbox, home, servers):
    secret, notes = make_file(home / "elsewhere/secret"), home / "elsewhere/notes"
    places = [(LISTED, 22), (UNLISTED, 22)]
    for place in places:
        servers.remote(place)
    box = sandbox("--read", home / "elsewhere", "--host", "192.0.2.0/24:22")

    def verdicts(probe):
        return [probe.read(notes), probe.read(secret), *(connect(probe, each) for each in places)]

    assert verdicts(box) == [OK] * 4
    admin.ceiling({"files": {"deny": ["~/elsewhere/secret"]},
                   "network": {"allow": [f"{LISTED}:22"]}})
    assert verdicts(box) == verdicts(sandbox("--audit")) == [OK, "EACCES", OK, "EACCES"]
    denial = box.denial(target=secret)
    assert denial["rule"] == "ceiling: deny ~/elsewhere/secret" and "access" not in denial
    assert box.denial(target=f"{UNLISTED}:22")["rule"] == "ceiling: network.allow"
    refusal = cgfence("allow", box.name, "--read", secret)
    assert refusal.returncode == 1 and "the ceiling forbids reading" in refusal.stderr
    admin.ceiling(None)
    assert verdicts(box) == [OK] * 4


def test_a_required_program_starts_only_in_a_sandbox(admin, box, outsider, workspace, events):
    agent = shutil.copy("/bin/true", workspace / "agent")
    assert outsider.execute(agent) == OK
    admin.settings({"require": ["agent"]})
    assert outsider.execute(agent) == "EACCES"
    assert box.execute(agent) == outsider.execute("/bin/true") == OK
    denial = events.wait_for(type="denial", op="exec", target=agent)
    assert (denial["rule"], denial["uid"]) == ("require agent", 1000) and "sandbox" not in denial
    assert denial["hint"] == f"cgfence run -- {agent}"
