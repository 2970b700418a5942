"""The daemon polling nginx for bundles that minisign signed. `make test-ceiling` runs these."""

import hashlib
import json
import shutil
import time
from pathlib import Path

import pytest

from harness.collectors import scrape
from harness.fleet import Publisher, bundle
from harness.names import ask, name_server, replaced
from harness.network import LISTED, UNLISTED, connect
from harness.probe import OK
from harness.sandbox import serial
from harness.system import as_root, cgfence, make_file, wait_until

STORE = Path("/var/lib/cgfence/bundle")
NO_NOTES = {"files": {"deny": ["~/elsewhere/notes"]}}


@pytest.fixture
def publisher():
    return Publisher(Path(f"/run/publisher-{next(serial)}"), 8443)


def following(publisher, **more):
    return {"bundle": {"url": publisher.url, "keys": [publisher.key.public],
                       "ca_file": publisher.certificate} | more}


def from_file(publisher, **more):
    return following(publisher, url=f"file://{publisher.path}", **more)


def status():
    return json.loads(cgfence("status", "--json").stdout)


def test_polling_brings_the_ceiling_policies_and_require(admin, publisher, cleanup, sandbox, shell,
                                                         outsider, home, workspace, events):
    notes, agent = home / "elsewhere/notes", shutil.copy("/bin/true", workspace / "agent")
    policies = {"team": {"version": 1, "files": {"read": ["~/elsewhere"]}}}
    cleanup.enter_context(publisher.serving())
    publisher.publish(bundle(1, policies=policies))
    admin.settings(following(publisher, interval=1) | {"metrics": True})
    box = sandbox("-p", "team")
    assert box.read(notes) == outsider.execute(agent) == OK
    assert shell(f"cgfence run -p team -- cat {notes}", "-p", "team") == "another project\n"
    wait_until(lambda: "304 /bundle.yaml" in publisher.answers(), "a conditional request")
    assert publisher.answers().count("200 /bundle.yaml.minisig") == 1

    publisher.publish(bundle(2, NO_NOTES, require=["agent"], policies=policies))
    events.wait_for(60, type="reload", sandbox=box.name, ceilings=["bundle 2"])
    assert box.read(notes) == outsider.execute(agent) == "EACCES" and box.read("README") == OK
    assert events.matching(type="reload", serial=2)
    assert "Policy bundle: serial 2" in cgfence("status", check=True).stdout
    assert scrape(9464)["cgfence_policy_serial"] == 2

    admin.settings(None, check=False)
    assert box.read(notes) == outsider.execute(agent) == OK
    assert status()["policy_serial"] == 0 and not STORE.exists()


def test_a_bad_bundle_changes_nothing(admin, publisher, cleanup, sandbox, home, events):
    notes = home / "elsewhere/notes"
    cleanup.enter_context(publisher.serving())
    publisher.publish(bundle(5, NO_NOTES))
    admin.settings(following(publisher))
    box = sandbox("--read", notes)
    stored = (STORE / "state.json").read_bytes()
    for text, options, cause in [
        (bundle(6), {"key": publisher.stranger}, "does not list"),
        (bundle(6, NO_NOTES), {"spoil": lambda text: text.replace("notes", "other")}, "forged"),
        (bundle(4), {}, "its serial is 4, and this machine has 5"),
        (bundle(6, NO_NOTES), {"spoil": lambda text: text[:30]}, "cut short"),
        (bundle(5), {}, "its serial is 5, and this machine has 5"),
        (bundle(6, {"files": {"dney": []}}), {}, "dney"),
    ]:
        publisher.publish(text, **options)
        before = len(events.matching(type="health", healthy=False))
        refusal = admin.reload(check=False)
        assert refusal.returncode == 1 and cause in refusal.stderr
        raised, = events.matching(type="health", healthy=False)[before:]
        assert cause in raised["message"]
        assert box.read(notes) == "EACCES" and (STORE / "state.json").read_bytes() == stored
    assert status()["healthy"] and "dney" in status()["bundle_problem"]
    publisher.publish(bundle(6))
    admin.reload()
    assert box.read(notes) == OK and status()["bundle_problem"] is None


def test_keys_rotate(admin, publisher):
    old, new = publisher.key, publisher.next_key
    publisher.publish(bundle(1))
    admin.settings(from_file(publisher, keys=[old.public, new.public]))
    publisher.publish(bundle(2), new)
    admin.settings(from_file(publisher, keys=[new.public]))
    publisher.publish(bundle(3), old)
    assert admin.reload(check=False).returncode == 1 and status()["policy_serial"] == 2


def test_the_last_good_one_holds_offline_and_from_a_cold_start(
        admin, publisher, daemon, sandbox, outsider, home, workspace, events):
    notes, agent = home / "elsewhere/notes", shutil.copy("/bin/true", workspace / "agent")
    publisher.publish(bundle(7, NO_NOTES, require=["agent"]))
    with publisher.serving():
        admin.settings(following(publisher, interval=1))
    assert "cannot fetch" in events.wait_for(60, type="health", healthy=False)["message"]
    # All that a reboot takes: the kernel's state, and /run.
    as_root("cgfence", "unload")
    daemon.process.wait(60)
    shutil.rmtree("/run/cgfence")
    assert outsider.execute(agent) == OK
    daemon.start()
    assert sandbox("--read", notes).read(notes) == outsider.execute(agent) == "EACCES"
    publisher.publish(bundle(6))
    with publisher.serving():
        wait_until(lambda: "this machine has 7" in (status()["bundle_problem"] or ""),
                   "the next poll")


def test_no_sandbox_starts_before_the_first_bundle(admin, publisher, workspace):
    admin.settings(from_file(publisher), check=False)
    start = cgfence("run", "--", "true", cwd=workspace)
    assert start.returncode == 125 and "until this machine has its policy bundle" in start.stderr
    assert not status()["healthy"]
    publisher.publish(bundle(1))
    admin.reload()
    cgfence("run", "--", "true", cwd=workspace, check=True)


def test_a_damaged_store_lifts_nothing(admin, publisher, daemon, sandbox, outsider, home,
                                       workspace):
    notes, agent = home / "elsewhere/notes", shutil.copy("/bin/true", workspace / "agent")
    publisher.publish(bundle(1, NO_NOTES, require=["agent"]))
    admin.settings(from_file(publisher))
    box = sandbox("--read", notes)
    daemon.kill()
    publisher.path.unlink()
    (STORE / "state.json").write_text("{")
    daemon.launch()
    wait_until(lambda: status().get("bundle_problem"), "the first poll", 180)
    assert box.read(notes) == outsider.execute(agent) == "EACCES"
    assert cgfence("run", "--", "true", cwd=workspace).returncode == 125
    publisher.publish(bundle(2))
    admin.reload()
    assert box.read(notes) == outsider.execute(agent) == OK


def test_a_trial_reports_on_its_share_of_machines(admin, publisher, cleanup, sandbox, outsider,
                                                  servers, home, workspace, events):
    notes, agent = home / "elsewhere/notes", shutil.copy("/bin/true", workspace / "agent")
    secret, machine = make_file(notes.with_name("secret")), "0123456789abcdef" * 2
    lot = int(hashlib.sha256(f"cgfence trial {machine}".encode()).hexdigest()[:8], 16) % 100
    cleanup.enter_context(replaced(Path("/etc/machine-id"), f"{machine}\n"))
    cleanup.enter_context(name_server({"db.test": [LISTED]}))
    for place in (LISTED, 5432), (LISTED, 22), (UNLISTED, 22):
        servers.remote(place)
    trial = {"ceiling": NO_NOTES | {"network": {"allow": []}}, "require": ["agent"]}
    enforced = {"files": {"deny": ["~/elsewhere/secret"]}}
    box = sandbox("--read", notes.parent, "--host", "db.test:5432", "--host", f"{UNLISTED}:22")

    for number, percent in (1, lot), (2, lot + 1):
        assert not events.matching(verdict="would-deny")
        publisher.publish(bundle(number, enforced, trial | {"percent": percent}))
        admin.settings(from_file(publisher))
        assert status()["trial"] == (percent > lot)
        assert box.read(notes) == outsider.execute(agent) == OK
        assert ask(box, "db.test").records == [LISTED]
        assert connect(box, (LISTED, 5432)) == connect(box, (UNLISTED, 22)) == OK
        assert box.read(secret) == box.read(".env") == connect(box, (LISTED, 22)) == "EACCES"
    assert {(event["op"], event["rule"]) for event in box.finish() + events.matching(op="exec")
            if event["verdict"] == "would-deny"} == {
        ("read", "trial: deny ~/elsewhere/notes"), ("exec", "trial: require agent"),
        ("resolve", "trial: network.allow"), ("connect", "trial: network.allow")}
    assert "Blocked" in box.stderr() and "Would block" not in box.stderr()


def test_an_expired_bundle_stays_in_force_and_is_reported(admin, publisher, sandbox, home, events):
    notes = home / "elsewhere/notes"
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 15))
    publisher.publish(bundle(1, NO_NOTES, expires=soon))
    admin.settings(from_file(publisher, interval=1) | {"metrics": True})
    assert not status()["policy_expired"]
    # Whoever serves it need not answer for that to be seen.
    publisher.path.unlink()
    events.wait_for(60, healthy=False, message="The policy bundle has expired. It stays in force.")
    box = sandbox("--read", notes)
    assert (box.read(notes), box.read("README")) == ("EACCES", OK)
    assert "has expired" in cgfence("status", check=True).stdout
    assert scrape(9464)["cgfence_policy_expired"] == 1
    publisher.publish(bundle(2, NO_NOTES, expires="2099-01-01"))
    events.wait_for(60, healthy=True, message="A policy bundle that has not expired is in force.")
    assert not status()["policy_expired"] and len(events.matching(type="reload", serial=1)) == 1


def test_keys_change_without_a_visit(admin, publisher, daemon):
    old, new = publisher.key, publisher.next_key
    publisher.publish(bundle(1, keys=[new.public]), old, also=new)
    admin.settings(from_file(publisher))
    daemon.stop()
    daemon.start()
    for number, key, in_force in [(2, new, 2), (3, old, 2), (4, new, 4)]:
        publisher.publish(bundle(number), key)
        admin.reload(check=False)
        assert status()["policy_serial"] == in_force
