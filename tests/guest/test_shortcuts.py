"""What makes a verdict quick never changes it."""

import ctypes
import os
import shutil
from pathlib import Path
from socket import SOCK_DGRAM

import pytest

from harness.attach import Cgroup
from harness.maps import colliding_cache, colliding_member_cache
from harness.network import LISTED, UNLISTED, connect
from harness.probe import OK
from harness.system import as_root, make_file

AT_FDCWD, RENAME_EXCHANGE = -100, 2


def test_a_colliding_member_cache_gives_the_same_members(cleanup, unconfined, workspace):
    cleanup.enter_context(colliding_member_cache())
    cgroup = Cgroup(workspace)
    cleanup.callback(cgroup.remove)
    outsider, early = unconfined(), cgroup.add(unconfined())
    cgroup.attach()
    late = cgroup.add(unconfined(), "made-later")
    assert [probe.read(".env") for probe in (outsider, early, late)] == [OK, "EACCES", "EACCES"]
    assert early.read("README") == late.read("README") == OK
    cgroup.detach()
    assert early.read(".env") == late.read(".env") == OK


def test_a_cached_folder_does_not_speak_for_its_successor(sandbox, workspace):
    """A new folder tends to get the memory and the inode number of the one just removed."""
    box = sandbox(policy={"files": {"deny": ["shut/**/file"]}})
    for name, verdict in [("open", OK), ("shut", "EACCES")] * 10:
        file = make_file(workspace / name / "a/b/file")
        assert box.read(file) == box.read(file) == verdict
        shutil.rmtree(workspace / name)


def test_cached_verdicts_hold_at_every_depth(box, workspace):
    """A new folder is judged from its parent, then by its fingerprint, then by its generation."""
    for depth in range(19, 27):
        folder = workspace.joinpath(*["d"] * depth)
        for name, verdict in (("file", OK), (".envoy", OK), (".env", "EACCES")):
            file = make_file(folder / name)
            assert [box.read(file) for _ in range(3)] == [verdict] * 3


@pytest.mark.parametrize("mkfs", [None, "mkfs.btrfs", "mkfs.xfs"])
def test_a_cached_folder_follows_each_move_of_an_ancestor(sandbox, mount, disk, workspace, mkfs):
    top = mount(workspace / "disk", "-o", "loop", disk(mkfs, "-q")) if mkfs else workspace
    box = sandbox(policy={"files": {"deny": [f"{top}/shut"]}})
    make_file(top / "open/a/b/file")
    held = box.call("open", top / "open/a/b", os.O_PATH)

    def verdicts():
        return {box.read(f"/proc/self/fd/{held}/file") for _ in range(4)}

    assert verdicts() == {OK}
    (top / "open").rename(top / "shut")
    assert verdicts() == {"EACCES"}
    (top / "shut/a").rename(top / "a")
    assert verdicts() == {OK}
    # The folder is the second end of this exchange, and the first is a file.
    (top / "shut").rmdir()
    assert ctypes.CDLL(None).renameat2(AT_FDCWD, bytes(make_file(top / "shut")), AT_FDCWD,
                                       bytes(top / "a"), RENAME_EXCHANGE) == 0
    assert verdicts() == {"EACCES"}


def test_recent_destinations_keep_their_own_verdicts(sandbox, cleanup):
    cleanup.enter_context(colliding_cache())
    boxes = sandbox("--host", f"{LISTED}:2222"), sandbox()
    peers = (LISTED, 2222), (LISTED, 2222), (LISTED, 2223), (UNLISTED, 2222)
    assert [connect(box, peer, SOCK_DGRAM) for box in boxes * 2 for peer in peers] == [
        OK, OK, *["EACCES"] * 6] * 2


def test_a_first_byte_speaks_only_for_names_that_no_rule_starts_with(sandbox, workspace):
    long = "-" * 60
    box = sandbox(policy={"files": {"deny": ["**/key*", "src/lock", "any/*.pem", "**/\u00e9*"]}})
    for name, verdict in {
            "src/key": "EACCES", f"src/key{long}": "EACCES", "src/Key": OK, "src/lock": "EACCES",
            "src/loch": OK, "src/plain": OK, f"src/plain{long}": OK, "any/plain.pem": "EACCES",
            "any/plain": OK, "src/\u00e9t\u00e9": "EACCES", "src/\u00e8": OK}.items():
        file = make_file(workspace / name)
        assert box.read(file) == box.read(file) == verdict, name
    (workspace / "src/plain").rename(workspace / "src/keyed")
    assert box.read("src/keyed") == "EACCES"


def test_annexes_are_passed_over_only_where_they_restrict_nothing(sandbox, workspace):
    """So many patterns do not fit in one automaton with those of `base`."""
    rules = {kind: [f"{kind}{number}/*.key{number}" for number in range(25)]
             for kind in ("deny", "hide", "protect")}
    box = sandbox(policy={"files": rules})
    for name, read, write in [
            ("deny7/a.key7", "EACCES", "EACCES"), ("deny8/a.key8/in/b", "EACCES", "EACCES"),
            ("hide7/a.key7", "ENOENT", "ENOENT"), ("protect7/a.key7", OK, "EACCES"),
            ("deny7/a.key8", OK, OK), ("src/a.key7", OK, OK), ("src/.env", "EACCES", "EACCES")]:
        file = make_file(workspace / name)
        assert [(box.read(file), box.write(file)) for _ in range(2)] == [(read, write)] * 2, name
    make_file(workspace / "src/inner/a.key7")
    assert box.read("src/inner/a.key7") == OK
    assert box.attempt("rename", "src/inner", "deny9") == "EXDEV"
    assert box.attempt("rename", "src/inner", "deny7/inner") == OK


@pytest.mark.parametrize("policy", [
    None, {"extends": [], "files": {"read": ["/usr/local/bin", "."], "deny": ["**/key*"]}}],
    ids=["base", "one pattern"])
def test_a_short_name_is_read_without_a_call(policy, sandbox, cleanup, workspace):
    """A kprobe counts the calls. A long name, which needs one, shows that it does."""
    box = sandbox(policy=policy)
    tracing = Path("/sys/kernel/tracing")
    if not (tracing / "kprobe_events").exists():
        as_root("mount", "-t", "tracefs", "tracefs", tracing)
        cleanup.callback(as_root, "umount", tracing)
    (tracing / "kprobe_events").write_text("p:cgfence/reads copy_from_kernel_nofault\n")
    cleanup.callback((tracing / "kprobe_events").write_text, "")
    switch = tracing / "events/cgfence/reads/enable"
    switch.write_text("1")
    cleanup.callback(switch.write_text, "0")

    def calls_so_far():
        return int((tracing / "kprobe_profile").read_text().split()[1])

    def calls_for_100_opens(name):
        """The least of several counts, since other code calls that function too."""
        return min(count_calls(name) for _ in range(3))

    def count_calls(name):
        file = make_file(workspace / "src" / name)
        assert box.read(file) == OK
        before = calls_so_far()
        assert {box.read(file) for _ in range(100)} == {OK}
        return calls_so_far() - before

    assert calls_for_100_opens("zz") < 50 < calls_for_100_opens("z" * 60)
