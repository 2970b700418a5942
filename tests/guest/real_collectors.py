"""From a denial in the kernel to real collectors. `make monitor-guest-test` runs this file."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness.collectors import AWKWARD_NAMES, Journald, Nginx, Rsyslog, monitoring, scrape
from harness.daemon import EVENT_LOG
from harness.hammer import Hammer
from harness.probe import OK
from harness.system import cgfence, cgfence_json, make_file, spawn, wait_until

POSITIONS = Path("/var/lib/cgfence/sinks")
IDLE_MEMORY = 20 << 20


@pytest.fixture
def make(cleanup):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/run")))
    return lambda kind, *arguments: kind(cleanup, folder / kind.__name__, *arguments)


@pytest.fixture
def deep(home):
    """A folder outside the workspace, whose name makes each denial about 9 KB."""
    return make_file(home.joinpath(*["x" * 200] * 15, "file")).parent


def status_of(pid):
    return dict(re.findall(r"(\w+):\s*(\S*)", Path(f"/proc/{pid}/status").read_text()))


def test_at_rest_the_daemon_is_small_and_asleep(daemon, box):
    assert box.read(".env") == "EACCES"
    box.finish()
    wait_until(lambda: not daemon.children(), "the idle helpers to end", 90)
    time.sleep(3)
    pids = [daemon.process.pid]
    before = [status_of(pid) for pid in pids]
    time.sleep(5)
    after = [status_of(pid) for pid in pids]
    print({status["Name"]: f"{status['VmRSS']} KiB" for status in after})
    assert sum(int(status["VmRSS"]) << 10 for status in after) < IDLE_MEMORY
    for one, other in zip(before, after):
        assert one["voluntary_ctxt_switches"] == other["voluntary_ctxt_switches"], one["Name"]


def test_denials_reach_every_collector(daemon, make, sandbox, home, cleanup):
    journal, syslog, otlp = make(Journald), make(Rsyslog, "tls"), make(Nginx, "otlp")
    journal.start()
    cleanup.enter_context(monitoring(
        daemon, metrics=True, sinks=[journal.sink, syslog.sink, otlp.sink | {"format": "ocsf"}]))
    # So many rules that its `start` does not fit in a datagram to journald.
    box = sandbox(policy={"files": {"deny": [f"/srv/{n}/{'x' * 200}" for n in range(1100)]}})
    paths = [make_file(home / name) for name in (*AWKWARD_NAMES, os.fsdecode(b"\xff\\x41"))]
    for path in paths:
        assert box.read(path) == "EACCES"
    assert box.read("README") == OK

    denials = box.finish()
    assert [event["target"] for event in denials] == [*map(str, paths[:-1]),
                                                      f"{home}/\\xff\\x5cx41"]
    logged = box.log.matching(sandbox=box.name)
    last = logged[-1]
    wait_until(lambda: last in syslog.records(), "rsyslog")
    assert [each for each in syslog.records() if each["type"] == "denial"] == denials

    wait_until(lambda: last["hash"] in [each["metadata"]["uid"] for each in otlp.records()],
               "nginx")
    assert [each["file"]["path"] for each in otlp.records() if each["class_uid"] == 1001] == [
        event["target"] for event in denials]

    wait_until(lambda: journal.entries(f"CGFENCE_SEQ={last['seq']}"), "journald")
    entries = journal.entries(f"CGFENCE_SANDBOX={box.name}")
    assert [json.loads(entry["CGFENCE_EVENT"]) for entry in entries] == logged
    assert len(entries[0]["CGFENCE_EVENT"]) > 256 << 10
    for entry, event in zip(entries[1:], denials):
        assert (entry["PRIORITY"], entry["CGFENCE_OP"]) == ("4", "read")
        assert entry["MESSAGE"] == f"{box.name}: {event['message']}"
        assert entry["MESSAGE"].isprintable() and entry["CGFENCE_TARGET"].isprintable()

    wait_until(lambda: not any(value for name, value in scrape(9464).items() if "_lag_" in name),
               "every sink to catch up")
    assert box.log.matching(healthy=False) == []
    worker = status_of(daemon.children()["cgfence-sink"])
    assert worker["Uid"] != "0" and int(worker["CapPrm"], 16) == 0 and worker["NoNewPrivs"] == "1"
    anchor = "{seq}:{hash}".format(**syslog.records()[-1])
    assert cgfence("verify-log", "--anchor", anchor, user="root").returncode == 0


def test_denials_while_daemon_and_collector_are_down_arrive(daemon, make, box, home, cleanup):
    syslog = make(Rsyslog, "tcp")
    cleanup.enter_context(monitoring(daemon, sinks=[syslog.sink | {"name": "outage"}]))
    syslog.stop()
    assert box.create(home / "before") == "EACCES"
    box.log.wait_for(sink="outage", healthy=False)
    daemon.kill()
    assert box.create(home / "meanwhile") == "EACCES"
    syslog.start()
    daemon.start()
    wanted = {f"{home}/before", f"{home}/meanwhile"}
    wait_until(lambda: wanted <= {each.get("target") for each in syslog.records()}, "both denials")


def test_even_a_sandbox_of_roots_cannot_touch_the_state(daemon, make, sandbox, cleanup):
    cleanup.enter_context(monitoring(daemon, metrics=True, sinks=[make(Rsyslog, "udp").sink]))
    box, listed = sandbox(user="root"), sandbox("--read", POSITIONS, user="root")
    for path in POSITIONS / "syslog.json", EVENT_LOG:
        assert box.read(path) == box.write(path) == box.attempt("unlink", path) == "EACCES"
    assert box.attempt("kill", daemon.children()["cgfence-metrics"], 0) == "EPERM"
    assert listed.read(POSITIONS / "syslog.json") == OK


def test_bad_settings_change_nothing(daemon, events):
    with monitoring(daemon, metrics=True), monitoring(daemon, sinks=[{"type": "fax"}]):
        assert "cgfenced.yaml:1:" in events.wait_for(healthy=False)["message"]
        assert scrape(9464)["cgfence_enforcing"] == 1


def test_a_flood_pushes_out_no_other_sandbox(daemon, box, cleanup, events, home, workspace, deep):
    cleanup.enter_context(monitoring(daemon, log={"max_size": "1M"}))
    assert box.read(".env") == "EACCES"
    witness = box.denial()
    flood = Hammer(cleanup, "flood", 1000, f"create:{deep}/", "read:../.ssh/id_ed25519",
                   cwd=workspace)
    assert flood.outcomes() == [{"EACCES": 1000}, {"ENOENT": 1}]
    events.wait_for(60, type="stop", sandbox=flood.name)
    assert events.refusals(flood.name) == 1001
    assert events.matching(type="denial", sandbox=flood.name, target=home / ".ssh/id_ed25519")
    assert "its share" in events.wait_for(sandbox=flood.name, healthy=False)["message"]
    assert 1 << 18 < sum(len(line) for line in events.lines if flood.name in line) < 5 << 16
    assert witness in cgfence_json("events", "--sandbox", box.name)
    assert box.read("README") == OK and box.create(home / "later") == "EACCES"
    box.denial(op="create")
    assert cgfence("verify-log", user="root").returncode == 0


def test_nested_sandboxes_draw_on_the_same_share(daemon, cleanup, events, workspace, deep):
    cleanup.enter_context(monitoring(daemon, log={"max_size": "2M"}))
    outer = cleanup.enter_context(spawn("cgfence", "run", "--quiet", "--name", "outer", "--", "sh",
                                        cwd=workspace, text=True, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE))

    def nested(name, command="true"):
        print(f"cgfence run --quiet --name {name} -- {command} </dev/null >/dev/null; echo $?",
              file=outer.stdin, flush=True)
        return int(outer.stdout.readline())

    assert nested("first", f"hammer flood 100 create:{deep}/ read:README") == 0
    assert "rules" in events.wait_for(type="start", sandbox="first")
    events.wait_for(sandbox="outer", healthy=False)
    assert nested("second") == 0
    assert events.wait_for(type="start", sandbox="second")["omitted"] == ["rules", "command"]
    with monitoring(daemon, log={"max_size": "1M"}):
        assert nested("third") == 125
