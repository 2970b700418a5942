"""Cgroups that root puts under a policy, with whatever already runs in them."""

import mmap
import os
import shutil

from harness.network import LISTED, UNLISTED, send
from harness.probe import OK
from harness.sandbox import make_checkout, make_policy
from harness.syscalls import CLONE_NEWNS, MS_PRIVATE, MS_REC
from harness.system import cgfence, make_file, make_folder


def test_attach_confines_and_detach_frees(cgroup, unconfined, outsider, events):
    probe = cgroup.add(unconfined())
    early = probe.call("open", "../elsewhere/notes", os.O_RDONLY)
    cgroup.attach("-p", make_policy({"network": {"allow": [f"{LISTED}:2222"]}}))
    assert probe.read(".env") == send(probe, (UNLISTED, 2222)) == "EACCES"
    assert probe.read("README") == send(probe, (LISTED, 2222)) == outsider.read(".env") == OK
    assert probe.call("read", early, bytes(4), 4) == 4, "what is open outlasts attach"
    assert events.wait_for(type="denial", sandbox=cgroup.name, op="read")["pid"] == probe.pid
    cgroup.detach()
    assert probe.read(".env") == send(probe, (UNLISTED, 2222)) == OK


def test_a_descriptor_from_before_maps_no_denied_code(cgroup, unconfined):
    probe = cgroup.add(unconfined())
    denied, allowed = (probe.call("open", name, os.O_RDONLY) for name in (".env", "README"))
    cgroup.attach()
    for descriptor, verdict in ((denied, "EACCES"), (allowed, OK)):
        assert probe.attempt("mmap", 0, 4096, mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE,
                             descriptor, 0) == verdict


def test_child_cgroups_old_and_new(cgroup, unconfined):
    cgroup.path.joinpath("old").mkdir()
    early = cgroup.add(unconfined(), "old/deeper")
    cgroup.attach()
    cgroup.path.joinpath("new").mkdir()
    late = cgroup.add(unconfined(), "new/deeper")
    for probe in (early, late):
        assert probe.read(".env") == "EACCES" and probe.read("README") == OK
    assert early.attempt("kill", late.pid, 0) == OK
    cgroup.detach()
    assert early.read(".env") == late.read(".env") == OK


def test_setuid_programs_do_not_start(cgroup, unconfined, outsider, cleanup):
    program = shutil.copy("/bin/true", "/usr/local/bin/setuid-true")
    cleanup.callback(os.unlink, program)
    probe = cgroup.add(unconfined())
    cgroup.attach()
    for mode, verdict in ((0o4755, "EPERM"), (0o2755, "EPERM"), (0o755, OK)):
        os.chmod(program, mode)
        assert probe.execute(program) == verdict, oct(mode)
        assert outsider.execute(program) == OK


def test_the_owner_cannot_detach(cgroup, unconfined):
    probe = cgroup.add(unconfined())
    cgroup.attach()
    assert cgfence("detach", cgroup.name).returncode != 0
    assert probe.read(".env") == "EACCES"
    assert cgfence("show", cgroup.name).returncode == 0


def enter_container(probe, root):
    probe.call("unshare", CLONE_NEWNS)
    probe.call("mount", 0, "/", 0, MS_REC | MS_PRIVATE, 0)
    probe.call("pivot_root", root, root / "old")
    probe.call("chdir", "/work")
    probe.call("setresgid", 1000, 1000, 1000)
    probe.call("setresuid", 1000, 1000, 1000)


def test_a_container_s_overlay_root(cgroup, unconfined, mount, home, events):
    lower, upper, work = (make_folder(home / "layers" / name) for name in ("0", "1", "work"))
    make_checkout(lower / "work")
    make_folder(lower / "old")
    make_file(lower / "work/doomed")
    make_file(lower / "private/key")
    shutil.copy("/usr/local/bin/probe", make_folder(lower / "bin"))
    root = mount(home / "container", "-t", "overlay", "overlay", "-o",
                 f"lowerdir={lower},upperdir={upper},workdir={work}")
    probe = unconfined(user="root")
    enter_container(probe, root)
    cgroup.add(probe)
    cgroup.attach("-p", make_policy({"files": {"read": [root / "bin"]}}), workspace=root / "work")

    assert probe.read("README") == probe.read("src") == probe.stat("README") == OK
    assert probe.write("src/main.c") == OK, "copy-up"
    assert probe.attempt("unlink", "doomed") == OK, "whiteout"
    assert probe.attempt("rename", "README", "src/README") == OK
    assert probe.attempt("mkdir", "new", 0o755) == probe.create("new/file") == OK
    assert probe.execute("/bin/probe") == OK
    assert probe.read(".env") == probe.read("/private/key") == "EACCES"
    assert probe.write(".git/config") == probe.write("/bin/probe") == "EACCES"
    assert probe.attempt("rename", ".env", "loot") == "EACCES"
    assert probe.read(f"/old{lower}/work/.env") == "EACCES"
    events.wait_for(type="denial", sandbox=cgroup.name, target=root / "work/.env")
