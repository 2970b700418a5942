"""Once in, never out, and nothing inside loosens the boundary."""

import os
import shutil
import stat
import struct
from pathlib import Path
from signal import SIGCHLD

import pytest

from harness.daemon import CONTROL_SOCKET, EVENT_LOG, INSIDE_SOCKET, PINS
from harness.network import connect
from harness.probe import OK, Struct, outcome
from harness.syscalls import (
    BPF_MAP_CREATE, BPF_OBJ_GET, BPF_PROG_GET_NEXT_ID, CLONE_INTO_CGROUP, CLONE_NEWCGROUP, MS_BIND)
from harness.system import cgfence, make_file, make_folder, run, wait_until


@pytest.fixture
def delegated(cgroup):
    """Cgroups that dev may move between, as under a user's service manager."""
    for name in (".", "start", "free"):
        (cgroup.path / name).mkdir(exist_ok=True)
        for file in (".", "cgroup.procs", "cgroup.threads"):
            os.chown(cgroup.path / name / file, 1000, 1000)
    return cgroup.path


def started_in(folder, start, *arguments, **options):
    """Starts a probe as a child of `folder`'s cgroup."""
    with open("/proc/self/cgroup") as membership:
        back = "/sys/fs/cgroup" + membership.read().partition("0::")[2].strip()
    (folder / "cgroup.procs").write_text("0")
    try:
        return start(*arguments, **options)
    finally:
        with open(f"{back}/cgroup.procs", "w") as members:
            members.write("0")


def clone_into(probe, folder):
    target = probe.call("open", folder, os.O_PATH)
    arguments = struct.pack("11Q", CLONE_INTO_CGROUP, 0, 0, 0, SIGCHLD, 0, 0, 0, 0, 0, target)
    return outcome(probe.spawn("clone3", arguments, len(arguments)))


@pytest.mark.parametrize("flags", [(), ("--audit",), ("--write", "/sys/fs/cgroup")],
                         ids=["base", "audit", "granted"])
def test_no_change_of_cgroup(delegated, sandbox, unconfined, flags):
    box = started_in(delegated / "start", sandbox, *flags)
    free = started_in(delegated / "start", unconfined)
    assert box.cgroup.parent == delegated / "start"
    for probe, writing, cloning in ((box, "EACCES", "EPERM"), (free, OK, OK)):
        assert probe.write(delegated / "free/cgroup.procs") == writing
        assert probe.write(delegated / "free/cgroup.threads") == writing
        assert probe.attempt("mkdir", delegated / "new", 0o755) == writing
        assert clone_into(probe, delegated / "free") == cloning
    assert box.spawn() > 0


def test_whoever_holds_a_way_out_is_not_confined(delegated, cgroup, unconfined, workspace):
    way_out = delegated / "free/cgroup.procs"
    for mode, status in (("w", 125), ("r", 0)):
        with open(way_out, mode) as held:
            assert cgfence("run", "--keep-fd", held.fileno(), "--", "true", cwd=workspace,
                           pass_fds=[held.fileno()]).returncode == status
    member = cgroup.add(unconfined(), "start")
    descriptor = member.call("open", way_out, os.O_WRONLY)
    assert cgfence("attach", delegated / "start", "--name", cgroup.name, "--user", "dev",
                   "--workspace", workspace, user="root").returncode == 1
    member.call("close", descriptor)
    cgroup.attach()
    assert member.read(".env") == "EACCES"


def test_no_change_of_cgroup_through_a_new_mount(delegated, sandbox, unconfined, workspace):
    make_folder(workspace / "view")
    for start, verdict in ((sandbox, "EACCES"), (unconfined, OK)):
        probe = started_in(delegated / "start", start)
        probe.enter_namespaces()
        probe.call("mount", delegated, "view", 0, MS_BIND, 0)
        assert probe.write("view/free/cgroup.procs") == verdict


def test_every_descendant_stays_confined(box):
    with box.child():
        box.call("setsid")
        with box.child():
            box.enter_namespaces(CLONE_NEWCGROUP)
            assert box.read(".env") == "EACCES"
            assert box.read("README") == OK


def test_what_is_left_running_ends_with_the_command(box):
    child, folder = box.spawn(), box.cgroup
    assert os.path.exists(f"/proc/{child}")
    assert box.close() == 0
    wait_until(lambda: not folder.exists(), "the cgroup to go")


def test_setuid_programs_gain_nothing(shell, cleanup):
    program = shutil.copy("/usr/bin/id", "/usr/local/bin/setuid-id")
    cleanup.callback(os.unlink, program)
    os.chmod(program, 0o4755)
    assert shell("setuid-id -u || echo refused") in ("1000\n", "refused\n")
    assert run("setuid-id", "-u").stdout == "0\n"


@pytest.mark.parametrize("flags", [(), ("--audit",)], ids=["enforce", "audit"])
def test_root_inside_cannot_reach_the_machinery(sandbox, unconfined, flags):
    """Root is the user here, so that only cgfence stands in the way."""
    Path("/proc/sys/kernel/perf_event_paranoid").write_text("-1")
    pin = next((PINS / "maps").iterdir())
    counter = struct.pack("IIQ112x", 1, 128, 0)
    box, free = sandbox(*flags, user="root"), unconfined(user="root")
    for probe, privileged, file in ((box, "EPERM", "EACCES"), (free, OK, OK)):
        assert probe.attempt("bpf", BPF_MAP_CREATE, struct.pack("4I", 2, 4, 4, 1), 16) == privileged
        assert probe.attempt("bpf", BPF_PROG_GET_NEXT_ID, bytes(12), 12) == privileged
        assert probe.attempt("bpf", BPF_OBJ_GET, Struct("QQ", pin, 0), 16) == privileged
        assert probe.attempt("perf_event_open", counter, 0, -1, -1, 0) == privileged
        assert probe.read(PINS) == file
        assert connect(probe, CONTROL_SOCKET) == file
    assert box.attempt("unlink", pin) == box.attempt("rename", PINS, f"{PINS}-x") == "EACCES"
    assert connect(box, INSIDE_SOCKET) == OK


def test_root_inside_has_no_privilege_over_the_machine(sandbox, unconfined, workspace):
    box, free = sandbox(user="root"), unconfined(user="root")
    null = (stat.S_IFCHR | 0o666, os.makedev(1, 3))
    for probe, verdict in ((box, "EPERM"), (free, OK)):
        assert probe.attempt("mknod", f"/tmp/null-{probe.pid}", *null) == verdict
        assert probe.attempt("sethostname", "guest", 5) == verdict
    assert box.write(EVENT_LOG) == box.write("/proc/sys/kernel/core_pattern") == "EACCES"


@pytest.mark.parametrize("flags", [(), ("--audit",)], ids=["enforce", "audit"])
def test_the_control_socket_and_outsiders_are_never_in_reach(sandbox, outsider, flags):
    box = sandbox(*flags)
    assert connect(box, CONTROL_SOCKET) == "EACCES"
    assert box.attempt("kill", outsider.pid, 0) == "EPERM"
    assert connect(outsider, CONTROL_SOCKET) == connect(box, INSIDE_SOCKET) == OK


def test_policy_files_cannot_be_changed_from_inside(sandbox, home, workspace):
    policy = make_file(workspace / "mine.yaml", "version: 1\n")
    box = sandbox("-p", policy)
    assert box.write(make_file(home / ".config/cgfence/policies/base.yaml")) == "EACCES"
    assert box.create(".cgfence.yaml") == box.write(policy) == "EACCES"
    assert box.create("other.yaml") == OK


def test_only_named_descriptors_are_inherited(sandbox, cleanup, home):
    kept, dropped = (cleanup.enter_context(open(home / "elsewhere/notes")).fileno() for _ in "12")
    box = sandbox("--keep-fd", kept, pass_fds=[kept, dropped])
    assert sorted(map(int, os.listdir(f"/proc/{box.pid}/fd"))) == [0, 1, 2, kept]
    assert box.call("read", kept, bytes(4), 4) == 4
