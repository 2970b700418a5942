"""The same verdicts on every kind of filesystem, and as mounts come and go."""

import os
import signal

import pytest

from harness.probe import OK
from harness.sandbox import make_checkout
from harness.system import as_root, make_file, make_folder, spawn, wait_until


def check_verdicts(box, project):
    neighbour = make_file(project.parent / "neighbour/notes")
    seen_and_expected = {
        "read": (box.read(project / "README"), OK),
        "write": (box.write(project / "src/main.c"), OK),
        "mkdir": (box.attempt("mkdir", project / "made", 0o755), OK),
        "create": (box.create(project / "made/file"), OK),
        "move": (box.attempt("rename", project / "made", project / "src/made"), OK),
        "delete": (box.attempt("unlink", project / "src/made/file"), OK),
        "denied": (box.read(project / ".env"), "EACCES"),
        "move denied": (box.attempt("rename", project / ".env", project / "loot"), "EACCES"),
        "protected": (box.write(project / ".git/config"), "EACCES"),
        "create protected": (box.create(project / "src/.envrc"), "EACCES"),
        "chmod protected": (box.attempt("chmod", project / ".git/config", 0o777), "EACCES"),
        "move protected": (box.attempt("rename", project / ".git", project / "old"), "EXDEV"),
        "unlisted": (box.read(neighbour), "EACCES"),
    }
    assert {name: pair for name, pair in seen_and_expected.items() if pair[0] != pair[1]} == {}
    assert (project / ".env").samefile(box.denial(op="read")["target"])


@pytest.fixture
def filesystem(mount, disk, home):
    def btrfs(place):
        image = disk("mkfs.btrfs", "-q")
        top = mount(home / "btrfs-top", "-o", "loop", image)
        for name in ("@home", "@home/project"):
            as_root("btrfs", "-q", "subvolume", "create", top / name)
            os.chown(top / name, 1000, 1000)
        mount(place, "-o", "loop,subvol=@home", image)

    makers = {
        "ext4": make_folder,
        "tmpfs": lambda place: mount(place, "-t", "tmpfs", "-o", "mode=755", "tmpfs"),
        "btrfs": btrfs,
        "xfs": lambda place: mount(place, "-o", "loop", disk("mkfs.xfs", "-q")),
        "9p": lambda place: mount(place, "-t", "9p", "-o", "trans=virtio", "spare"),
        "bind": lambda place: mount(place, "--bind", make_folder(home / "source/deep")),
    }
    return lambda kind, place: makers[kind](place)


@pytest.mark.parametrize("kind", ["ext4", "tmpfs", "btrfs", "xfs", "9p", "bind"])
def test_a_workspace_on(kind, filesystem, sandbox, home):
    filesystem(kind, home / "volume")
    project = make_checkout(home / "volume/project")
    check_verdicts(sandbox(cwd=project), project)


def test_a_mount_beneath_the_workspace(mount, sandbox, workspace):
    inner = mount(workspace / "build/cache", "-t", "tmpfs", "tmpfs")
    box = sandbox(policy={"files": {"protect": ["build/cache/kept"]}})
    assert box.create(inner / "file") == OK
    assert box.create(inner / "kept") == box.read(make_file(inner / ".env")) == "EACCES"


def test_filesystems_mounted_after_the_start(box, mount, home, workspace):
    inside, outside = (make_file(mount(place, "-t", "tmpfs", "tmpfs") / "file")
                       for place in (workspace / "late", home / "late"))
    wait_until(lambda: box.read(inside) == OK, "the new mount to be known", 10)
    assert box.read(outside) == box.read(make_file(inside.parent / ".env")) == "EACCES"


def test_a_fresh_mount_does_not_wait_for_the_daemon(box, daemon, cleanup, mount, home, workspace):
    """It is judged as the folder that it first covered, whatever copies are made of it."""
    daemon.process.send_signal(signal.SIGSTOP)
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    inside, outside = (mount(place, "-t", "tmpfs", "-o", "mode=755", "tmpfs")
                       for place in (workspace / "fresh", home / "fresh"))
    files = [make_file(path) for path in (inside / "file", inside / ".env", outside / "file")]
    assert [box.read(file) for file in files] == [OK, "EACCES", "EACCES"]
    mount(home / "copy", "--bind", inside)
    mount(workspace / "copy", "--bind", outside)
    assert [box.read(file) for file in files] == [OK, "EACCES", "EACCES"]


def test_a_reused_device_number_inherits_nothing(sandbox, mount, home, workspace):
    as_root("mount", "-t", "tmpfs", "tmpfs", make_folder(workspace / "first"))
    device = make_file(workspace / "first/file").stat().st_dev
    box = sandbox()
    assert box.read("first/file") == OK
    as_root("umount", workspace / "first")
    for number in range(10):  # lower numbers may be free too
        file = make_file(mount(home / f"second-{number}", "-t", "tmpfs", "tmpfs") / "file")
        assert box.read(file) == "EACCES"
        if file.stat().st_dev == device:
            return
    pytest.fail("the device number was not reused, so this proved nothing")


def test_a_hung_mount_stalls_no_other_sandbox(box, sandbox, cleanup, home, workspace):
    as_root("modprobe", "fuse")
    hung = make_folder(home / "hung")
    with open("/dev/fuse", "r+b", buffering=0) as server:  # which never answers
        options = f"fd={server.fileno()},rootmode=40000,user_id=0,group_id=0,allow_other"
        as_root("mount", "-i", "-t", "fuse", "-o", options, "hung", hung,
                pass_fds=[server.fileno()])
        cleanup.callback(as_root, "umount", "--lazy", "--no-canonicalize", hung)
        victim = spawn("cgfence", "run", "--read", hung / "file", "--", "cat", hung / "file",
                       cwd=workspace)
        cleanup.callback(victim.wait, 60)
        for probe in (box, sandbox(), sandbox()):
            assert probe.read("README") == OK and probe.read(".env") == "EACCES"
            probe.denial(op="read")
        assert victim.poll() is None, "the mount did not hang"
