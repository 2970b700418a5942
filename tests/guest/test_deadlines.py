"""Grants lift just what they name, and the kernel ends them, and sandboxes, on time."""

import hashlib
import json
import signal
import time
from socket import SOCK_DGRAM

from harness.network import LISTED, connect
from harness.probe import OK
from harness.system import cgfence, make_file, wait_until


def allow(box, *words):
    return cgfence("allow", box.name, *words, check=True).stdout.strip()


def test_a_grant_lifts_only_the_restriction_on_its_own_path(box, home, workspace):
    hosts = make_file(home / ".ssh/known_hosts")
    make_file(home / "elsewhere/.env")
    allow(box, "--read", hosts)
    allow(box, "--read", workspace / ".env")
    allow(box, "--write", home / "elsewhere")
    allow(box, "--write", workspace / ".git")
    assert [box.read(hosts), box.write(hosts), box.read(home / ".ssh/id_ed25519")] == [
        OK, "EACCES", "ENOENT"]
    assert [box.read(".env"), box.write(".env"), box.create("src/.env")] == [
        OK, "EACCES", "EACCES"]
    assert [box.write(home / "elsewhere/notes"), box.read(home / "elsewhere/.env")] == [
        OK, "EACCES"]
    assert box.write(".git/config") == "EACCES"
    allow(box, "--write", workspace / ".git/config")
    assert box.write(".git/config") == OK


def test_grants_expire_without_the_daemon(box, home, daemon, events):
    brief, longer, lasting = (make_file(home / name) for name in ("brief", "longer", "lasting"))
    allow(box, "--read", lasting)
    allow(box, "--read", longer, "--for", "10m")
    allow(box, "--host", f"{LISTED}:9", "--for", "8s")
    grant = allow(box, "--read", brief, "--for", "6s")
    daemon.kill()
    assert box.read(brief) == OK
    wait_until(lambda: box.read(brief) == "EACCES", "the grant to expire")
    wait_until(lambda: connect(box, (LISTED, 9), SOCK_DGRAM) == "EACCES", "the other to expire")
    assert box.read(longer) == box.read(lasting) == box.read("README") == OK
    daemon.start()
    assert events.wait_for(type="revoke", sandbox=box.name, grant=grant)["by"] is None
    assert [box.read(path) for path in (brief, longer, lasting)] == ["EACCES", OK, OK]


def test_a_sandbox_s_time_runs_out_without_the_daemon_or_its_supervisor(sandbox, daemon, events):
    box = sandbox("--ttl", "5s")
    box.process.send_signal(signal.SIGSTOP)
    daemon.kill()
    try:
        assert box.read("README") == OK
        wait_until(lambda: box.read("README") == "EACCES", "the sandbox's time to be up")
        daemon.start()
        events.wait_for(type="stop", sandbox=box.name)
    finally:
        box.process.send_signal(signal.SIGCONT)
    assert "time is up" in box.denial(op="read")["message"]


def test_the_start_event_holds_the_rules_and_their_digest(sandbox, events, workspace):
    before = time.time()
    box = sandbox("--purpose", "fix the build", "--ttl", "1h",
                  policy={"env": {"set": {"PLAIN": "not for the log"}}})
    start = events.wait_for(type="start", sandbox=box.name)
    text = json.dumps(start["rules"], sort_keys=True, separators=(",", ":"))
    assert start["digest"] == "sha256:" + hashlib.sha256(text.encode()).hexdigest()
    assert {"kind": "write", "pattern": str(workspace)} in start["rules"]["paths"]
    assert "PLAIN" in start["rules"]["env_set"] and "not for the log" not in text
    assert start["purpose"] == "fix the build" and start["parent"] is None
    assert start["expires"] > time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(before + 3599))
