"""Every denial is counted, explained and attributable."""

import json
import os
import re
import select
import subprocess

from harness.daemon import request
from harness.network import UNLISTED, UNLISTED_6, connect, send
from harness.probe import OK
from harness.syscalls import BPF_PROG_GET_NEXT_ID, PTRACE_SEIZE
from harness.system import make_file, spawn, wait_until


def test_the_fields_of_a_denial(box, home):
    assert box.read(home / ".ssh/id_ed25519") == "ENOENT"
    event = box.denial()
    assert event | {
        "v": 1, "host": "guest", "policy": "base", "verdict": "denied", "op": "read", "count": 1,
        "target": f"{home}/.ssh/id_ed25519", "rule": "hide ~/.ssh", "pid": box.pid, "uid": 1000,
        "comm": "probe", "exe": "/usr/local/bin/probe"} == event
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", event["time"])
    assert "~/.ssh/id_ed25519" in event["message"] and event["hint"]


def test_each_kind_of_act_has_its_op(box, outsider, home):
    notes = home / "elsewhere/notes"
    program = make_file(home / "elsewhere/tool", "#!/bin/sh\n", mode=0o755)
    acts = [
        ("read", notes, lambda: box.read(notes)),
        ("write", notes, lambda: box.write(notes)),
        ("create", home / "new", lambda: box.create(home / "new")),
        ("delete", notes, lambda: box.attempt("unlink", notes)),
        ("rename", notes, lambda: box.attempt("rename", notes, "loot")),
        ("link", notes, lambda: box.attempt("link", notes, "loot")),
        ("attr", notes, lambda: box.attempt("chmod", notes, 0o777)),
        ("exec", program, lambda: box.execute(program)),
        ("connect", f"{UNLISTED}:22", lambda: connect(box, (UNLISTED, 22))),
        ("send", f"[{UNLISTED_6}]:514", lambda: send(box, (UNLISTED_6, 514))),
        ("signal", None, lambda: box.attempt("kill", outsider.pid, 0)),
        ("trace", None, lambda: box.attempt("ptrace", PTRACE_SEIZE, outsider.pid, 0, 0)),
        ("privilege", None, lambda: box.attempt("bpf", BPF_PROG_GET_NEXT_ID, bytes(12), 12)),
    ]
    for op, _, act in acts:
        assert act() != OK, op
    denials = box.finish()
    assert [(event["op"], event["count"]) for event in denials] == [(op, 1) for op, _, _ in acts]
    for event, (_, target, _) in zip(denials, acts):
        assert target is None or event["target"] == str(target)
        assert event["message"] and event["hint"]


def test_allowed_acts_and_outsiders_raise_nothing(box, outsider, events):
    assert box.read("README") == box.create("new") == outsider.read(".env") == OK
    assert box.finish() == events.matching(type="denial") == []


def test_repeats_are_merged_and_add_up(box):
    for _ in range(200):
        assert box.read(".env") == "EACCES"
    denials = box.finish()
    assert sum(event["count"] for event in denials) == 200
    assert len(denials) < 50


def test_a_sandbox_s_events_are_numbered_from_start_to_stop(box):
    box.read(".env")
    box.finish()
    assert [event["type"] for event in box.log.matching(sandbox=box.name)] == [
        "start", "denial", "stop"]
    numbers = [event["seq"] for event in box.log.matching()]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def test_follow_streams_denials(box, cleanup, workspace):
    follower = spawn("cgfence", "events", "--follow", "--json", "--sandbox", box.name,
                     stdout=subprocess.PIPE, bufsize=0)
    cleanup.callback(follower.wait)
    cleanup.callback(follower.terminate)

    def next_denial():
        while True:
            assert select.select([follower.stdout], [], [], 30)[0], "nothing was streamed"
            if (event := json.loads(follower.stdout.readline()))["type"] == "denial":
                return event

    for path in (workspace / ".env", make_file(workspace / "src/.env")):
        box.read(path)
        assert next_denial() == box.denial(target=path)


def test_run_says_what_was_blocked(box, home):
    box.write(home / ".bashrc")
    connect(box, (UNLISTED, 22))
    box.finish()
    assert ".bashrc" in box.stderr() and f"{UNLISTED}:22" in box.stderr()


def test_a_name_forges_nothing(box, home):
    name = os.fsdecode(b'x"}\n{"type":"forged"}\x1b[2J\xff\xc2\x9b')
    twin = name.replace(os.fsdecode(b"\xff"), "\\xff")
    for each in (name, twin):
        assert box.create(home / each) == "EACCES"
    first, second = box.finish()
    assert first["target"] != second["target"], "the escape must be reversible"
    assert box.log.matching(type="forged") == []
    assert not re.search('[\x1b\x9b]|\n{"type"', box.stderr())


def test_the_target_is_the_path_that_the_host_sees(box, home):
    box.enter_namespaces()
    box.call("chroot", home)
    assert box.read("/elsewhere/notes") == "EACCES"
    assert box.denial(op="read")["target"] == f"{home}/elsewhere/notes"


def test_a_refusal_by_file_modes_is_no_denial(box, workspace):
    assert box.read(make_file(workspace / "locked", mode=0)) == "EACCES"
    assert box.finish() == []


def test_audit_mode_reports_without_blocking(sandbox, workspace):
    box = sandbox("--audit")
    assert box.read(".env") == send(box, (UNLISTED, 514)) == box.read("README") == OK
    assert [(event["verdict"], event["target"]) for event in box.finish()] == [
        ("would-deny", f"{workspace}/.env"), ("would-deny", f"{UNLISTED}:514")]


def test_a_sandbox_counts_its_denials(box):
    for _ in range(3):
        box.read(".env")
    wait_until(lambda: request("show", name=box.name)["sandbox"]["denials"] == 3, "the count", 10)
