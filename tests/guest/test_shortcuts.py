"""What makes a verdict quick never changes it."""

import shutil

from harness.attach import Cgroup
from harness.maps import crowded_roster
from harness.probe import OK
from harness.system import make_file


def test_a_crowded_roster_gives_the_same_members(cleanup, unconfined, workspace):
    cleanup.enter_context(crowded_roster())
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
    """The second asking is answered from the cache, by one way up to 24 names and another past."""
    for depth in range(19, 27):
        folder = workspace.joinpath(*["d"] * depth)
        for name, verdict in (("file", OK), (".envoy", OK), (".env", "EACCES")):
            file = make_file(folder / name)
            assert box.read(file) == box.read(file) == verdict
