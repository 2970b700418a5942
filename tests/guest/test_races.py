"""Verdicts while the other CPU changes the tree, the policy or the membership."""

import os
import subprocess
import time

import pytest

from harness.hammer import Hammer
from harness.maps import colliding_cache
from harness.probe import OK
from harness.sandbox import make_policy
from harness.system import cgfence, make_file, make_link, spawn, wait_until

pytestmark = [pytest.mark.race, pytest.mark.soak]


@pytest.fixture(params=["cached", "colliding"])
def cache(request, cleanup):
    if request.param == "colliding":
        cleanup.enter_context(colliding_cache())


@pytest.fixture
def race(cleanup, workspace, scale):
    """race(acts, rival_acts) runs two confined loops and a rival; returns the loops' outcomes."""
    assert len(os.sched_getaffinity(0)) == 2

    def start(acts, rival_acts, flags=(), rival_flags=None):
        loops = [Hammer(cleanup, "try", *acts, flags=flags, cpu=cpu, cwd=workspace)
                 for cpu in (0, 1)]
        rival = Hammer(cleanup, "try", *rival_acts, flags=rival_flags, cpu=1, cwd=workspace)
        time.sleep(scale(2, 60))
        assert all(each.get(OK, 0) > 50 for each in rival.outcomes()), "the rival barely ran"
        return [loop.outcomes() for loop in loops]
    return start


def test_renames_never_show_a_file_that_is_denied_under_both_names(race, workspace, cache):
    """A folder swaps between two denied places while its neighbours stay allowed."""
    for name in ("one", "two"):
        make_file(workspace / "vault" / name / "deep/file", "S")
        make_file(workspace / "open" / name / "deep/file", "p")
    flags = ("-p", make_policy({"files": {"deny": ["vault"]}}))
    for secret, public in race(["read:vault/one/deep/file", "read:open/one/deep/file"],
                               ["swap:vault/one:vault/two", "swap:open/one:open/two"], flags):
        assert (set(secret), set(public)) == ({"EACCES"}, {"p"})


def test_renames_by_the_sandbox_never_show_a_denied_file(race, workspace, cache):
    """A torn walk could pair one folder's name with the other's parent, which is the exception."""
    policy = {"files": {"deny": [{"path": "**/*.pem", "except": ["b/x/**"]}]}}
    for folder in ("a/x", "b/long-name-that-is-kept-outside-the-dentry-itself"):
        make_file(workspace / folder / "key.pem", "S")
        make_file(workspace / folder / "file", "p")
    flags = ("-p", make_policy(policy))
    swap = "swap:a/x:b/long-name-that-is-kept-outside-the-dentry-itself"
    for secret, public in race(["read:a/x/key.pem", "read:a/x/file"], [swap], flags, flags):
        assert (set(secret), set(public)) == ({"EACCES"}, {"p"})


def test_a_swapped_symlink_never_shows_its_denied_target(race, workspace):
    make_link(workspace / "link", "README")
    make_link(workspace / "spare", ".env")
    for outcomes, in race(["read:link"], ["swap:link:spare"], rival_flags=()):
        assert set(outcomes) == {"r", "EACCES"}


def test_a_verdict_follows_a_moved_folder_at_once(cgroup, unconfined, cleanup, scale, home, cache):
    """A loop keeps any cached verdict warm while the folder goes in and out of the workspace."""
    inside, outside = cgroup.workspace / "moving", home / "elsewhere/moving"
    make_file(inside / "a/b/file")
    probe = cgroup.add(unconfined("taskset", "-c", 0, cwd=inside / "a/b"))
    warmer = Hammer(cleanup, "try", "read:file", flags=None, cpu=1, cwd=inside / "a/b")
    cgroup.add(warmer.process)
    cgroup.attach()
    for _ in range(scale(100, 5000)):
        inside.rename(outside)
        assert probe.read("file") == "EACCES"
        outside.rename(inside)
        assert probe.read("file") == OK
    assert set(warmer.outcomes()[0]) == {"d", "EACCES"}


def test_reload_against_open(cleanup, scale, workspace):
    """Both policies deny `secret` and allow `public`, each by rules that the other lacks."""
    for name, text in (("a/secret", "S"), ("a/public", "p"), ("a/varies", "v")):
        make_file(workspace / name, text)
    versions = [{"files": {"deny": ["a/secret", "a/varies"]}},
                {"files": {"deny": ["0/1/2", "**/secr*"], "protect": ["a"]}}]
    policy = make_policy(versions[0])
    loop = Hammer(cleanup, "try", "read:a/secret", "read:a/public", "read:a/varies",
                  flags=("-p", policy), cpu=0, cwd=workspace)
    for turn in range(1, scale(7, 200)):
        make_policy(versions[turn % 2], policy)
        cgfence("reload", check=True)
    assert [set(each) for each in loop.outcomes()] == [{"EACCES"}, {"p"}, {"EACCES", "v"}]


def test_outsiders_are_never_denied_while_sandboxes_come_and_go(cleanup, scale, workspace):
    loop = Hammer(cleanup, "try", "read:.env", flags=None, cwd=workspace)
    for _ in range(scale(4, 200)):
        assert cgfence("run", "--", "cat", ".env", cwd=workspace).returncode == 1
    assert [set(each) for each in loop.outcomes()] == [{"T"}]


def test_attach_misses_no_process_that_is_being_forked(cgroup, unconfined, scale):
    """A shell forks without a pause. Each reading that starts after attach must fail."""
    probe = cgroup.add(unconfined())
    script = f"""
        echo $$ >{cgroup.path}/cgroup.procs
        until [ -e stop ]; do (test -e attached && {{ read -r <.env && echo leak || echo held; }}) &
        (:); wait; done 2>/dev/null"""
    forker = spawn("bash", "-c", script, user="root", cwd=cgroup.workspace, stdout=subprocess.PIPE)
    wait_until(lambda: len((cgroup.path / "cgroup.procs").read_text().split()) > 1, "the shell")
    cgroup.attach()
    make_file(cgroup.workspace / "attached")
    time.sleep(scale(1, 10))
    make_file(cgroup.workspace / "stop")
    assert set(forker.communicate(timeout=60)[0].split()) == {b"held"}
    assert probe.read("README") == OK
