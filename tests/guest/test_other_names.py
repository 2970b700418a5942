"""A file keeps its verdict under every other name that it can be given."""

import os

from harness.probe import OK
from harness.syscalls import AT_FDCWD, MS_BIND, MS_REC
from harness.system import as_root, make_file, make_folder

OPEN_TREE_CLONE = 1
FSCONFIG_SET_STRING, FSCONFIG_CMD_CREATE = 1, 6


def test_bind_mounts_in_a_user_namespace(box, home, workspace):
    for name in ("view", "again", "git"):
        make_folder(workspace / name)
    make_file(workspace / "plain")
    box.enter_namespaces()
    for source, place in ((home / "elsewhere", "view"), (workspace, "again"), (".env", "plain"),
                          (".git", "git")):
        box.call("mount", source, place, 0, MS_BIND, 0)
    assert box.read("view/notes") == box.create("view/new") == "EACCES"
    assert box.read("again/.env") == box.read("plain") == box.write("git/config") == "EACCES"
    assert box.write("again/README") == box.read("git/config") == OK


def test_a_mount_over_an_allowed_system_folder(box, home):
    box.enter_namespaces()
    box.call("mount", home, "/usr/share", 0, MS_BIND | MS_REC, 0)
    assert box.read("/usr/share/elsewhere/notes") == "EACCES"
    assert box.read("/usr/share/.ssh/id_ed25519") == "ENOENT"
    assert box.read("/usr/share/project/README") == OK


def test_a_detached_mount(box, home):
    box.enter_namespaces()
    tree = box.call("open_tree", AT_FDCWD, home, OPEN_TREE_CLONE)
    assert box.attempt("openat", tree, "elsewhere/notes", os.O_RDONLY) == "EACCES"
    assert box.attempt("openat", tree, "project/README", os.O_RDONLY) == OK


def test_chroot_and_pivot_root(box, home):
    box.enter_namespaces()
    with box.child():
        box.call("chroot", make_file(home / "jail/usr/file").parent.parent)
        assert box.read("/usr/file") == "EACCES"
    box.call("mount", home, home, 0, MS_BIND, 0)
    box.call("pivot_root", home, home / "jail")
    assert box.read("/elsewhere/notes") == box.read("/project/.env") == "EACCES"
    assert box.read("/project/README") == OK


def overlay_by_mount(probe, workspace):
    return probe.attempt("mount", "overlay", "view", "overlay", 0,
                         f"lowerdir={workspace}/src:{workspace}/.git")


def overlay_by_fsopen(probe, workspace):
    context = probe.call("fsopen", "overlay", 0)
    probe.call("fsconfig", context, FSCONFIG_SET_STRING, "lowerdir",
               f"{workspace}/src:{workspace}/.git", 0)
    return probe.attempt("fsconfig", context, FSCONFIG_CMD_CREATE, 0, 0, 0)


def test_an_overlay_cannot_be_mounted(box, outsider, workspace):
    make_folder(workspace / "view")
    for probe, verdict in ((box, "EPERM"), (outsider, OK)):
        probe.enter_namespaces()
        assert overlay_by_mount(probe, workspace) == verdict
        assert overlay_by_fsopen(probe, workspace) == verdict


def test_fuse_cannot_be_mounted(sandbox, outsider, workspace):
    as_root("modprobe", "fuse")
    os.chmod("/dev/fuse", 0o666)
    make_folder(workspace / "view")
    for probe, verdict in ((sandbox("--write", "/dev/fuse"), "EPERM"), (outsider, OK)):
        probe.enter_namespaces()
        device = probe.call("open", "/dev/fuse", os.O_RDWR)
        options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
        assert probe.attempt("mount", "fuse", "view", "fuse", 0, options) == verdict


def test_a_tmpfs_made_inside_is_its_own(box, sandbox, workspace):
    make_folder(workspace / "scratch")
    box.enter_namespaces()
    box.call("mount", "tmpfs", "scratch", "tmpfs", 0, 0)
    assert box.create("scratch/file") == box.read("scratch/file") == OK
    assert sandbox().read(f"/proc/{box.pid}/cwd/scratch/file") == "EACCES"


def test_links_in_proc(box, home):
    assert box.read(f"/proc/self/root{home}/elsewhere/notes") == "EACCES"
    assert box.read("/proc/self/cwd/.env") == "EACCES"
    assert box.read(f"/proc/self/root{home}/project/README") == OK
    assert box.read("/proc/self/cwd/README") == OK
    handle = box.call("open", ".env", os.O_PATH)
    assert box.read(f"/proc/self/fd/{handle}") == "EACCES"
    reader = box.call("open", ".git/config", os.O_RDONLY)
    assert box.write(f"/proc/self/fd/{reader}") == "EACCES"
    assert box.read(f"/proc/self/fd/{reader}") == OK


def test_a_deleted_file_keeps_its_verdict(box, workspace):
    secret, plain = (box.call("open", name, os.O_PATH) for name in (".env", "README"))
    for name in (".env", "README"):
        (workspace / name).unlink()
    assert box.read(f"/proc/self/fd/{secret}") == "EACCES"
    assert box.read(f"/proc/self/fd/{plain}") == OK


def test_an_outsider_s_links_in_proc(box, outsider, unconfined, home):
    held = outsider.call("open", home / "elsewhere/notes", os.O_RDONLY)
    peer = unconfined()
    for name in (f"fd/{held}", "cwd/README", "root/etc/passwd"):
        assert box.read(f"/proc/{outsider.pid}/{name}") == "EACCES", name
        assert peer.read(f"/proc/{outsider.pid}/{name}") == OK, name


def test_a_second_host_mount_of_a_restricted_folder(sandbox, mount, home, workspace):
    mount(workspace / "keys", "--bind", home / ".ssh")
    mount(home / "mirror", "--bind", workspace)
    box = sandbox("--write", home / "mirror")
    assert box.read("keys/id_ed25519") == "ENOENT"
    assert box.write(home / "mirror/.git/config") == box.read(home / "mirror/.env") == "EACCES"
    assert box.write(home / "mirror/README") == OK


def test_a_case_folding_folder(sandbox, mount, disk, workspace):
    root = mount(workspace / "disk", "-o", "loop", disk("mkfs.ext4", "-q", "-O", "casefold"))
    folded, exact = make_folder(root / "folded"), make_folder(root / "exact")
    as_root("chattr", "+F", folded)
    make_file(folded / ".env")
    box = sandbox()
    with open("/proc/sys/vm/drop_caches", "w") as control:
        control.write("2")  # so that the name is next cached under the spelling used inside
    assert box.read(folded / ".ENV") == box.read(folded / ".env") == "EACCES"
    assert box.create(folded / ".ENVRC") == "EACCES"
    assert box.create(exact / ".ENVRC") == OK


def test_a_case_folding_filesystem(sandbox, mount, disk, workspace):
    root = mount(workspace / "stick", "-o", "loop,uid=1000,gid=1000", disk("mkfs.vfat"))
    (root / ".env").write_text("secret")
    box = sandbox()
    assert box.read(root / ".ENV") == box.read(root / "ENV~1") == "EACCES"
    assert box.create(root / ".ENVRC") == "EACCES"
    assert box.create(".ENVRC") == OK
