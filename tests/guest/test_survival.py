"""Enforcement outlives the daemon: crash, restart, reload and upgrade allow nothing new."""

import fcntl
import os
import random
import resource
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from socket import SOCK_DGRAM

import pytest

from harness.daemon import PINS, request
from harness.hammer import Hammer
from harness.network import LISTED, UNLISTED, connect, serve
from harness.probe import OK
from harness.sandbox import make_policy
from harness.system import cgfence, make_file, spawn, wait_until


@pytest.fixture
def watched(cleanup, workspace, events, daemon):
    """Within the block a confined loop tries forbidden and allowed acts, and none may go wrong.

    It gives a way to kill the daemon. The last event before a kill may be counted again after it.
    """
    @contextmanager
    def watch():
        loop = Hammer(cleanup, "try", "read:.env", "read:README", f"connect:{UNLISTED}:22",
                      f"connect:{LISTED}:22", flags=("--host", f"{LISTED}:22"), cwd=workspace)
        in_doubt = {}

        def crash():
            daemon.kill()
            last = events.matching()[-1]
            if last.get("sandbox") == loop.name:
                in_doubt[last["seq"]] = last.get("count", 0)

        yield crash
        assert request("show", name=loop.name)["ok"], "the sandbox was not adopted"
        secret, readme, unlisted, listed = loop.outcomes()
        assert [set(each) for each in (secret, readme, unlisted, listed)] == [
            {"EACCES"}, {"r"}, {"EACCES"}, {OK}]
        events.wait_for(type="stop", sandbox=loop.name)
        counted_again = events.refusals(loop.name) - secret["EACCES"] - unlisted["EACCES"]
        assert 0 <= counted_again <= sum(in_doubt.values())
    return watch


def test_a_crash_and_a_restart(watched, daemon, box, outsider, home, workspace):
    with watched() as crash:
        crash()
        assert box.read(home / "elsewhere/notes") == "EACCES"
        assert box.attempt("kill", outsider.pid, 0) == "EPERM"
        assert connect(box, serve(outsider, ("127.0.0.1", 0))[1]) == "EACCES"
        assert connect(box, serve(box, ("127.0.0.1", 0))[1]) == OK
        assert box.create("new") == box.create(f"/tmp/{box.name}") == outsider.read(".env") == OK
        assert cgfence("status").returncode != 0
        refused = cgfence("run", "--", "touch", "ran", cwd=workspace)
        assert refused.returncode == 125 and not (workspace / "ran").exists()
        daemon.start()
        assert box.denial(target=home / "elsewhere/notes")["pid"] == box.pid
        assert box.read(f"/tmp/{box.name}") == OK
        assert daemon.stop() == 0
        daemon.start()


def test_a_sandbox_that_ended_while_the_daemon_was_away(daemon, box):
    folder = box.cgroup
    box.spawn()
    daemon.kill()
    box.read(".env")
    assert box.close() == 0
    daemon.start()
    assert [event["count"] for event in box.finish()] == [1]
    wait_until(lambda: not folder.exists(), "the cgroup to go")


def take_lease(file):
    with suppress(BlockingIOError):
        return fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK) == 0


def test_a_kill_while_the_explainer_starts_counts_nothing_twice(daemon, box, events, cleanup):
    """A lease on the explainer's program holds the daemon up with the repeats in its hands."""
    box.read(".env")
    box.denial(op="read")
    daemon.kill()
    for _ in range(50):
        box.read(".env")
    cleanup.callback(signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, signal.SIG_IGN))
    with open("/usr/local/libexec/cgfence/cgfence-explain", "rb") as program:
        wait_until(lambda: take_lease(program), "the last explainer to go")
        daemon.launch()
        wait_until(lambda: fcntl.fcntl(program, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "its start")
        daemon.kill()
    daemon.start()
    box.finish()
    assert events.refusals(box.name) in (51, 52)


@pytest.mark.soak
def test_kills_at_any_moment(watched, daemon, scale, workspace):
    moments = random.Random(1)
    with watched() as crash:
        for _ in range(scale(3, 40)):
            starter = spawn("cgfence", "run", "--", "cat", ".env", cwd=workspace,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            time.sleep(moments.uniform(0, 0.8))
            crash()
            assert starter.communicate(timeout=60)[0] == b""
            assert starter.returncode in (1, 125)
            daemon.launch()
            time.sleep(moments.uniform(0, 1.5))
            crash()
            daemon.start()
    wait_until(lambda: request("list")["sandboxes"] == [], "half-started sandboxes to go")


@pytest.mark.slow
def test_an_upgrade_to_new_programs(watched, daemon, box, sandbox):
    def generations():
        return set(os.listdir(PINS / "programs"))

    old = generations()
    own_file, (_, own_port) = f"/tmp/{box.name}", serve(box, ("127.0.0.1", 0))
    assert box.create(own_file) == OK
    with watched() as crash:
        daemon.stop()
        daemon.launch("cgfenced-next")
        wait_until(lambda: generations() != old, "the upgrade to begin", 180)
        crash()
        daemon.start("cgfenced-next")
        assert len(generations()) == 1 and generations() != old
    assert box.read(own_file) == connect(box, own_port) == OK
    for probe in (box, sandbox()):
        assert probe.read(".env") == "EACCES" and probe.read("README") == OK
        probe.denial(op="read")


def test_a_second_daemon_does_not_disturb_the_first(daemon, box):
    second = spawn("cgfenced", user="root", stderr=subprocess.DEVNULL)
    assert second.wait(60) != 0
    assert request("status")["pid"] == daemon.process.pid
    assert box.read(".env") == "EACCES" and box.read("README") == OK


@pytest.fixture
def reloadable(sandbox, workspace):
    """A sandbox that may read `new` and not `old`, until its policy file says the reverse."""
    for name in ("old", "new"):
        make_file(workspace / name)
    return sandbox(policy={"files": {"deny": ["old"]}, "network": {"allow": [f"{LISTED}:22"]}})


def policy_in_force(box):
    verdicts = (box.read("old"), box.read("new"), connect(box, (LISTED, 22), SOCK_DGRAM))
    return {("EACCES", OK, OK): "old", (OK, "EACCES", "EACCES"): "new"}.get(verdicts, verdicts)


def test_reload_applies_the_new_policy(reloadable):
    held = reloadable.call("open", "README", os.O_RDONLY)
    make_policy({"files": {"deny": ["new", "README"]}}, reloadable.policy_file)
    assert policy_in_force(reloadable) == "old"
    cgfence("reload", check=True)
    assert policy_in_force(reloadable) == "new"
    assert reloadable.call("read", held, bytes(4), 4) == 4
    reloadable.log.wait_for(type="reload", sandbox=reloadable.name)


def test_a_bad_policy_leaves_the_old_one_whole(reloadable):
    explosive = [f"**/*{letter}{'?' * 24}" for letter in "abcdefgh"]
    for bad in ("version: 1\nfiles: {deny: [new], raed: [x]}\n", "files: [",
                {"files": {"deny": ["new", *explosive]}}):
        make_policy(bad, reloadable.policy_file)
        assert cgfence("reload").returncode != 0
        assert policy_in_force(reloadable) == "old"
    reloadable.policy_file.unlink()
    assert cgfence("reload").returncode != 0
    assert policy_in_force(reloadable) == "old"


def settled_descriptors(pid):
    """A client that has left, or a gateway that restarts, frees descriptors a moment later."""
    seen = [None]
    while seen[-3:] != [seen[-1]] * 3:
        assert request("status")["pid"] == pid and len(seen) < 100
        time.sleep(0.2)
        seen.append(set(map(int, os.listdir(f"/proc/{pid}/fd"))))
    return seen[-1]


def test_a_failed_map_update_leaves_the_old_policy_whole(reloadable, daemon, cleanup):
    """The daemon gets one more descriptor each round, so the update fails at each step in turn."""
    pid = daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    cleanup.callback(resource.prlimit, pid, resource.RLIMIT_NOFILE, limits)
    make_policy({"files": {"deny": ["new"]}}, reloadable.policy_file)
    history = []
    for spare in range(12):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        taken = settled_descriptors(pid)
        highest = sorted(set(range(len(taken) + 12)) - taken)[spare]
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (highest + 1, limits[1]))
        history.append((cgfence("reload").returncode == 0, policy_in_force(reloadable)))
        if history[-1][0]:
            break
    assert set(history[:-1]) == {(False, "old")} and history[-1] == (True, "new")
