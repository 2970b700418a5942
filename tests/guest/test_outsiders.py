"""The user's other processes, and what they own, are out of reach."""

import fcntl
import os
import resource
import signal
import socket
import struct
import termios
from pathlib import Path

import pytest

from harness.network import connect, new_socket, send, serve
from harness.probe import ARENA, OK, Struct
from harness.syscalls import PTRACE_SEIZE, PTRACE_TRACEME
from harness.system import make_file, make_folder

IPC_CREAT, IPC_RMID, IPC_STAT = 0o1000, 0, 2
KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING = -4, -3
KEYCTL_GET_KEYRING_ID, KEYCTL_JOIN_SESSION_KEYRING, KEYCTL_UPDATE = range(3)
KEYCTL_SETPERM, KEYCTL_READ = 5, 11
TIOCSPTLCK, TIOCGPTN = 0x40045431, 0x80045430
F_SETOWN_EX, F_OWNER_PID, FIOSETOWN = 15, 1, 0x8901
ONLY_SIGIO = struct.pack("Q", 1 << signal.SIGIO - 1)
ARENA_VECTOR = struct.pack("QQ", ARENA + (1 << 19), 1)


def memory_call(probe, name, pid):
    return probe.attempt(name, pid, Struct("QQ", b"x", 1), 1, ARENA_VECTOR, 1, 0)


def pidfd_call(probe, name, pid, *arguments):
    return probe.attempt(name, probe.call("pidfd_open", pid, 0), *arguments)


def queue_signal(probe, pid):
    return probe.attempt("rt_sigqueueinfo", pid, signal.SIGURG,
                         struct.pack("iii116x", signal.SIGURG, 0, -1))


ACTS = {
    "kill": lambda probe, pid: probe.attempt("kill", pid, signal.SIGURG),
    "tgkill": lambda probe, pid: probe.attempt("tgkill", pid, pid, signal.SIGURG),
    "sigqueue": queue_signal,
    "pidfd signal": lambda probe, pid: pidfd_call(probe, "pidfd_send_signal", pid, signal.SIGURG),
    "pidfd_getfd": lambda probe, pid: pidfd_call(probe, "pidfd_getfd", pid, 0, 0),
    "read memory": lambda probe, pid: memory_call(probe, "process_vm_readv", pid),
    "write memory": lambda probe, pid: memory_call(probe, "process_vm_writev", pid),
    "limits": lambda probe, pid: probe.attempt("prlimit64", pid, resource.RLIMIT_CORE, bytes(16)),
    "priority": lambda probe, pid: probe.attempt("setpriority", os.PRIO_PROCESS, pid, 5),
    "affinity": lambda probe, pid: probe.attempt("sched_setaffinity", pid, 8, struct.pack("Q", 1)),
    "scheduler": lambda probe, pid: probe.attempt("sched_setscheduler", pid, os.SCHED_BATCH,
                                                  bytes(4)),
    "I/O priority": lambda probe, pid: probe.attempt("ioprio_set", 1, pid, 3 << 13),
    "trace": lambda probe, pid: probe.attempt("ptrace", PTRACE_SEIZE, pid, 0, 0),
}


@pytest.fixture(params=["unconfined", "in another sandbox"])
def stranger(request, sandbox, unconfined):
    return unconfined() if request.param == "unconfined" else sandbox()


def test_acts_on_a_process(box, stranger):
    assert {name: act(box, stranger.pid) for name, act in ACTS.items()} == dict.fromkeys(
        ACTS, "EPERM")
    child = box.spawn()
    assert {name: act(box, child) for name, act in ACTS.items()} == dict.fromkeys(ACTS, OK)


def test_an_outsider_may_act_on_a_sandbox(box, outsider):
    assert ACTS["kill"](outsider, box.pid) == ACTS["read memory"](outsider, box.pid) == OK


def test_a_signal_to_everyone_reaches_only_the_sandbox(box, outsider):
    child = box.spawn()
    box.call("kill", -1, signal.SIGKILL)
    assert box.call("wait4", child, 0, 0, 0) == child
    assert outsider.call("getpid") == outsider.pid
    assert box.process.poll() is None


def test_the_launcher_cannot_be_made_a_tracer(box):
    assert box.attempt("ptrace", PTRACE_TRACEME, 0, 0, 0) == "EPERM"
    with box.child():
        assert box.attempt("ptrace", PTRACE_TRACEME, 0, 0, 0) == OK


def test_sigio_cannot_be_aimed_at_an_outsider(box, outsider):
    with new_socket(box, socket.AF_INET) as descriptor:
        for pid, verdict in ((outsider.pid, "EPERM"), (box.pid, OK)):
            assert box.attempt("fcntl", descriptor, fcntl.F_SETOWN, pid) == verdict


@pytest.mark.parametrize("route", ["F_SETOWN_EX", "FIOSETOWN"])
def test_sigio_does_not_reach_an_outsider_by_another_route(box, unconfined, route):
    def signalled_by(probe):
        victim, pair = unconfined(), bytearray(8)
        victim.call("rt_sigprocmask", signal.SIG_BLOCK, ONLY_SIGIO, 0, 8)
        probe.call("socketpair", socket.AF_UNIX, socket.SOCK_STREAM, 0, pair)
        near, far = struct.unpack("ii", pair)
        if route == "FIOSETOWN":
            probe.raw("ioctl", near, FIOSETOWN, struct.pack("i", victim.pid))
        else:
            probe.raw("fcntl", near, F_SETOWN_EX, struct.pack("ii", F_OWNER_PID, victim.pid))
        probe.call("fcntl", near, fcntl.F_SETFL, os.O_ASYNC)
        probe.call("write", far, b"x", 1)
        pending = bytearray(8)
        victim.call("rt_sigpending", pending, 8)
        return any(pending)

    assert not signalled_by(box)
    assert signalled_by(unconfined())


def test_files_in_proc(box, stranger):
    child = box.spawn()
    for name in ("environ", "mem", "maps", "auxv"):
        assert box.read(f"/proc/{stranger.pid}/{name}") == "EACCES", name
        assert box.read(f"/proc/{child}/{name}") == OK, name
    for name in ("mem", "oom_score_adj", "coredump_filter", f"task/{stranger.pid}/oom_score_adj"):
        assert box.write(f"/proc/{stranger.pid}/{name}") == "EACCES", name
    assert box.write("/proc/self/oom_score_adj") == OK


def test_sysv_objects(box, stranger):
    for make, arguments, control in (
            ("shmget", (4096,), lambda probe, made, what: probe.attempt("shmctl", made, what,
                                                                        bytes(128))),
            ("msgget", (), lambda probe, made, what: probe.attempt("msgctl", made, what,
                                                                   bytes(128))),
            ("semget", (1,), lambda probe, made, what: probe.attempt("semctl", made, 0, what,
                                                                     bytes(128)))):
        theirs, own = (probe.call(make, 0, *arguments, IPC_CREAT | 0o600)
                       for probe in (stranger, box))
        if make == "shmget":
            assert box.attempt("shmat", theirs, 0, 0) == "EACCES"
            assert box.attempt("shmat", own, 0, 0) == OK
        for what in (IPC_STAT, IPC_RMID):
            assert control(box, theirs, what) == "EACCES", (make, what)
            assert control(box, own, what) == control(stranger, theirs, what) == OK, (make, what)


def test_posix_message_queues(box, outsider):
    outsider.call("mq_open", "theirs", os.O_RDWR | os.O_CREAT, 0o600, 0)
    assert box.attempt("mq_open", "theirs", os.O_RDWR, 0, 0) == "EACCES"
    assert box.attempt("mq_unlink", "theirs") == "EACCES"
    assert outsider.attempt("mq_unlink", "theirs") == OK


def test_keys(box, outsider, unconfined):
    theirs = outsider.call("add_key", "user", "token", b"secret", 6, KEY_SPEC_USER_KEYRING)
    outsider.call("keyctl", KEYCTL_SETPERM, theirs, 0x3F3F0000)
    assert box.attempt("keyctl", KEYCTL_READ, theirs, bytes(8), 8) == "ENOKEY"  # as any refusal
    assert box.attempt("keyctl", KEYCTL_UPDATE, theirs, b"x", 1) == "EPERM"
    assert box.attempt("add_key", "user", "planted", b"x", 1, KEY_SPEC_USER_KEYRING) == "ENOKEY"
    keyring = outsider.call("keyctl", KEYCTL_GET_KEYRING_ID, KEY_SPEC_USER_KEYRING, 0)
    assert box.attempt("add_key", "user", "planted", b"x", 1, keyring) == "EPERM"
    assert unconfined().attempt("keyctl", KEYCTL_READ, theirs, bytes(8), 8) == OK
    box.call("keyctl", KEYCTL_JOIN_SESSION_KEYRING, 0)
    own = box.call("add_key", "user", "own", b"secret", 6, KEY_SPEC_SESSION_KEYRING)
    assert box.attempt("keyctl", KEYCTL_READ, own, bytes(8), 8) == OK
    assert box.attempt("request_key", "user", "own", 0, 0) == OK
    assert box.attempt("request_key", "user", "new", "for a helper", 0) == "EPERM"
    assert box.denial(target="request_key()")["rule"] == "built in"


def new_terminal(probe):
    master, number = probe.call("open", "/dev/ptmx", os.O_RDWR | os.O_NOCTTY), bytearray(4)
    probe.call("ioctl", master, TIOCSPTLCK, bytes(4))
    probe.call("ioctl", master, TIOCGPTN, number)
    return master, f"/dev/pts/{struct.unpack('i', number)[0]}"


def test_terminals(box, stranger):
    (_, theirs), (master, own) = new_terminal(stranger), new_terminal(box)
    for mode in (os.O_RDONLY, os.O_WRONLY):
        assert box.open(theirs, mode | os.O_NOCTTY) == "EACCES"
        assert box.open(own, mode | os.O_NOCTTY) == OK
    box.call("close", master)
    assert new_terminal(stranger)[1] == own
    assert box.open(own, os.O_RDWR | os.O_NOCTTY) == "EACCES", "the number is now the stranger's"


def test_typing_into_the_inherited_terminal(sandbox, unconfined, cleanup):
    switch = Path("/proc/sys/dev/tty/legacy_tiocsti")
    if switch.exists():
        switch.write_text("1")
    for confined, verdict in ((True, "EPERM"), (False, OK)):
        master, terminal = os.openpty()
        cleanup.callback(os.close, master)
        options = {"pass_fds": [terminal],
                   "preexec_fn": lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)}
        probe = sandbox("--keep-fd", terminal, **options) if confined else unconfined(**options)
        os.close(terminal)
        assert probe.attempt("ioctl", terminal, termios.TIOCSTI, b"x") == verdict
        assert probe.attempt("ioctl", terminal, termios.TIOCSTI | 1 << 32, b"x") == verdict
        assert probe.attempt_32("ioctl", terminal, termios.TIOCSTI, b"x") == verdict
        assert probe.attempt("ioctl", terminal, termios.TIOCGWINSZ, bytes(8)) == OK
        assert probe.open("/dev/tty", os.O_RDWR) == OK


@pytest.mark.parametrize("shared", ["/tmp", "/dev/shm"])
def test_entries_of_a_shared_folder(box, stranger, shared):
    theirs, own = (f"{shared}/{whose}-{box.name}" for whose in ("theirs", "own"))
    for probe, path in ((stranger, theirs), (box, own)):
        probe.call("mkdir", path, 0o755)
        assert probe.create(f"{path}/file") == probe.create(f"{path}.txt") == OK
    for path, verdict in ((theirs, "EACCES"), (own, OK)):
        assert box.read(path) == box.create(f"{path}/new") == verdict
        for file in (f"{path}/file", f"{path}.txt"):
            assert box.read(file) == box.write(file) == verdict
            assert box.attempt("link", file, f"{own}/{os.path.basename(file)}.link") == verdict
            assert box.attempt("rename", file, f"{file}.moved") == verdict
    assert box.attempt("rename", f"{own}.txt.moved", f"{theirs}.txt") == "EACCES"
    assert box.attempt("unlink", f"{theirs}.txt") == "EACCES"
    assert box.attempt("unlink", f"{own}.txt.moved") == box.read(shared) == OK


def test_a_name_in_tmp_is_not_owned_once_an_outsider_has_it(box):
    path = f"/tmp/reused-{box.name}"
    assert box.create(path) == OK
    os.rename(make_file(f"{path}.new"), path)
    assert box.read(path) == "EACCES"


def test_a_listed_entry_of_tmp(sandbox):
    listed, unlisted = make_file("/tmp/listed"), make_file("/tmp/unlisted")
    box = sandbox("--read", listed)
    assert box.read(listed) == OK
    assert box.write(listed) == box.read(unlisted) == "EACCES"


def test_unix_sockets(box, stranger, workspace):
    for kind, reach in ((socket.SOCK_STREAM, connect), (socket.SOCK_DGRAM, send),
                        (socket.SOCK_DGRAM, connect), (socket.SOCK_SEQPACKET, connect)):
        for prefix in (f"{workspace}/", "\0"):
            name = f"{prefix}{box.name}-{kind}-{reach.__name__}"
            serve(stranger, f"{name}-theirs", kind)
            serve(box, f"{name}-own", kind)
            assert reach(box, f"{name}-theirs", kind) == "EACCES", name
            assert reach(box, f"{name}-own", kind) == OK, name


def test_listed_unix_sockets(sandbox, outsider, home, workspace):
    folder = make_folder(home / "sockets")
    box = sandbox(policy={"network": {"sockets": [folder / "agent", "@listed"]}})
    for place in (folder / "agent", folder / "docker", "\0listed", "\0listed-not"):
        serve(outsider, place)
    assert connect(box, folder / "agent") == connect(box, "\0listed") == OK
    assert connect(box, folder / "docker") == connect(box, "\0listed-not") == "EACCES"


def test_an_outsider_s_socket_renamed_to_a_listed_name(sandbox, outsider, workspace):
    box = sandbox(policy={"network": {"sockets": [workspace / "listed"]}})
    serve(outsider, workspace / "private")
    box.raw("rename", "private", "listed")
    assert OK not in (connect(box, "listed"), connect(box, "private"))
    assert OK in (connect(outsider, "listed"), connect(outsider, "private"))


def test_an_outsider_may_reach_a_socket_inside(box, outsider):
    serve(box, "inner.sock")
    assert connect(outsider, "inner.sock") == OK
