"""What kernels added after 6.1 gets the same verdicts. Where a call is missing, it stays so."""

import fcntl
import os
import select
import socket
import struct
from pathlib import Path

import pytest

from harness import uring
from harness.network import new_socket, serve, sockaddr
from harness.probe import CALL, OK, Struct, outcome
from harness.syscalls import AT_FDCWD
from harness.system import PATIENCE, make_file, make_folder, spawn

# The same on every architecture, and newer than Debian 12's headers.
NUMBERS = {"fchmodat2": 452, "listmount": 458, "setxattrat": 463, "getxattrat": 464,
           "listxattrat": 465, "removexattrat": 466, "open_tree_attr": 467, "file_getattr": 468,
           "file_setattr": 469, "listns": 470, "fchroot": 472}
AT_EMPTY_PATH, O_EMPTYPATH, OPEN_TREE_CLONE = 0x1000, 1 << 26, 1
F_SETDELEG, FD_NSFS_ROOT = 1040, -10003
FS_XFLAG_NODUMP, SO_PEERPIDFD, IP_OPTIONS = 0x80, 77, 4
PIDFD_GET_INFO, NS_GET_MNTNS_ID = 0xC040FF0B, 0x8008B705
NS_MNT_GET_INFO, NS_MNT_GET_NEXT, NS_MNT_GET_PREV = 0x8010B70A, 0x8010B70B, 0x8010B70C
URING_CMD, SOCKET_SETSOCKOPT = 46, 3
CORE_PATTERN = Path("/proc/sys/kernel/core_pattern")


def since(*version):
    return tuple(map(int, os.uname().release.split(".")[:2])) >= version


def raw(probe, name, *arguments):
    return probe.exchange(CALL, NUMBERS[name], *arguments)


def attempt(probe, name, *arguments):
    return outcome(raw(probe, name, *arguments))


def open_file(probe, path, flags=os.O_RDONLY):
    return probe.call("openat", AT_FDCWD, path, flags)


def verdicts(version, *expected):
    return list(expected) if since(*version) else ["ENOSYS"] * len(expected)


@pytest.fixture
def paths(home):
    """Writable, protected, unlisted and hidden."""
    return ["README", ".git/config", home / "elsewhere/notes", home / ".ssh/id_ed25519"]


def test_file_getattr(box, paths):
    seen = [attempt(box, "file_getattr", AT_FDCWD, path, bytearray(24), 24, 0) for path in paths]
    assert seen == verdicts((6, 17), OK, OK, OK, "ENOENT")


def test_file_setattr(box, outsider, paths):
    def flags_of(path):
        attributes = bytearray(24)
        raw(outsider, "file_getattr", AT_FDCWD, path, attributes, 24, 0)
        return attributes[0] & FS_XFLAG_NODUMP

    change = struct.pack("Q16x", FS_XFLAG_NODUMP)
    seen = [attempt(box, "file_setattr", AT_FDCWD, path, change, 24, 0) for path in paths]
    assert seen == verdicts((6, 17), OK, "EACCES", "EACCES", "ENOENT")
    assert [bool(flags_of(path)) for path in paths] == [result == OK for result in seen]


def test_fchmodat2(box, paths):
    seen = [attempt(box, "fchmodat2", AT_FDCWD, path, 0o600, 0) for path in paths]
    assert seen == verdicts((6, 6), OK, "EACCES", "EACCES", "ENOENT")


def test_the_xattrat_calls(box, workspace, paths):
    def each(name, *arguments):
        return [attempt(box, name, AT_FDCWD, path, 0, *arguments) for path in paths]

    for path in paths:
        os.setxattr(workspace / path, "user.x", b"1")
    value = Struct("QII", b"2", 1, 0)
    assert each("getxattrat", "user.x", value, 16) == verdicts((6, 13), OK, OK, "EACCES", "ENOENT")
    assert each("listxattrat", bytearray(64), 64) == verdicts((6, 13), OK, OK, OK, "ENOENT")
    changes = verdicts((6, 13), OK, "EACCES", "EACCES", "ENOENT")
    assert each("setxattrat", "user.x", value, 16) == each("removexattrat", "user.x") == changes


def test_a_tree_from_open_tree_attr(box):
    box.enter_namespaces()
    tree = raw(box, "open_tree_attr", AT_FDCWD, ".", OPEN_TREE_CLONE, 0, 0)
    seen = [box.attempt("openat", tree, name, os.O_RDONLY) if tree >= 0 else outcome(tree)
            for name in ("README", ".env")]
    assert seen == verdicts((6, 15), OK, "EACCES")


def test_a_root_from_fchroot(box, home):
    box.enter_namespaces()
    moved = attempt(box, "fchroot", open_file(box, home, os.O_PATH), 0)
    assert [moved] == verdicts((7, 3), OK)
    top = Path("/") if moved == OK else home
    assert [box.read(top / name) for name in ("project/README", "project/.env")] == [OK, "EACCES"]


def test_reopening_by_an_empty_path(box, outsider):
    def reopen(probe, name):
        return probe.attempt("openat", open_file(probe, name, os.O_PATH), "", O_EMPTYPATH)

    works = reopen(outsider, ".env") == OK
    assert works or not since(7, 3)
    seen = [reopen(box, name) for name in ("README", ".env")]
    assert seen == ([OK, "EACCES"] if works else ["ENOENT"] * 2)


def test_a_lease_takes_the_right_to_write(box, outsider):
    """Whoever opens a leased file waits for its holder, 45 seconds at a time."""
    def lease(probe, path):
        file = open_file(probe, path)
        result = probe.attempt("fcntl", file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        assert probe.attempt("flock", file, fcntl.LOCK_SH) == OK
        probe.call("close", file)
        return result

    assert lease(box, ".git/config") == "EACCES"
    assert box.denial(op="write")["target"].endswith("/.git/config")
    assert lease(box, "README") == lease(outsider, ".git/config") == OK


@pytest.mark.parametrize("path", ["README", "src"])
def test_no_delegations(box, outsider, path):
    def delegate(probe):
        request = struct.pack("IH2x", 0, fcntl.F_RDLCK)
        return probe.attempt("fcntl", open_file(probe, path), F_SETDELEG, request)

    assert delegate(box) == "EPERM"
    assert "F_SETDELEG" in box.denial(op="privilege")["target"]
    assert delegate(outsider) == (OK if since(6, 19) else "EINVAL")


def test_process_information(box, outsider):
    def ask(probe, pid):
        return probe.attempt("ioctl", probe.call("pidfd_open", pid, 0), PIDFD_GET_INFO, bytes(64))

    unconfined = ask(outsider, box.pid)
    assert (unconfined == OK) == since(6, 13)
    assert ask(box, box.spawn()) == unconfined
    assert ask(box, outsider.pid) == ("EPERM" if since(6, 9) else unconfined)


def handle_of(probe, descriptor):
    """A file handle, or None if the kernel has none for such a file."""
    handle = bytearray(struct.pack("I132x", 128))
    result = probe.attempt("name_to_handle_at", descriptor, "", handle, bytes(8), AT_EMPTY_PATH)
    assert result in (OK, "ENOTSUP")
    return bytes(handle) if result == OK else None


def powers_over(probe, pidfd):
    return (probe.attempt("pidfd_send_signal", pidfd, 0, 0, 0),
            probe.attempt("pidfd_getfd", pidfd, 0, 0))


def test_a_pidfd_by_its_handle(box, outsider):
    for pid, verdict in ((outsider.pid, "EPERM"), (box.spawn(), OK)):
        pidfd = box.call("pidfd_open", pid, 0)
        handle = handle_of(box, pidfd)
        assert bool(handle) == since(6, 14)
        if handle:
            pidfd = box.call("open_by_handle_at", pidfd, handle, os.O_RDONLY)
        assert powers_over(box, pidfd) == (verdict, verdict)


def test_a_pidfd_from_a_socket(sandbox, outsider, workspace):
    """SCM_PIDFD hands over the same kind of descriptor."""
    box = sandbox(policy={"network": {"sockets": [workspace / "theirs"]}})
    for server, name, verdict in ((outsider, "theirs", "EPERM"), (box, "own", OK)):
        serve(server, name)
        pidfd = bytearray(4)
        with new_socket(box, socket.AF_UNIX) as client:
            box.call("connect", client, *sockaddr(name))
            asked = box.attempt("getsockopt", client, socket.SOL_SOCKET, SO_PEERPIDFD, pidfd,
                                struct.pack("i", 4))
        assert asked == (OK if since(6, 5) else "ENOPROTOOPT")
        if asked == OK:
            assert powers_over(box, struct.unpack("i", pidfd)[0]) == (verdict, verdict)


@pytest.fixture
def container(unconfined):
    """An outsider in namespaces that the same user owns, as in a rootless container."""
    probe = unconfined()
    probe.enter_namespaces()
    return probe


def mount_namespace(probe):
    return open_file(probe, "/proc/self/ns/mnt")


def mount_namespace_id(probe):
    number = bytearray(8)
    result = probe.attempt("ioctl", mount_namespace(probe), NS_GET_MNTNS_ID, number)
    assert (result == OK) == since(6, 11)
    return struct.unpack("Q", number)[0]


def test_a_namespace_by_its_handle(box, container):
    for owner, verdict in ((container, "ESTALE"), (box, OK)):
        handle = handle_of(owner, mount_namespace(owner))
        assert bool(handle) == since(6, 18)
        if handle:
            assert box.attempt("open_by_handle_at", FD_NSFS_ROOT, handle, os.O_RDONLY) == verdict


def test_walking_from_namespace_to_namespace(box, container):
    own = mount_namespace(box)
    for command in (NS_MNT_GET_NEXT, NS_MNT_GET_PREV):
        assert box.attempt("ioctl", own, command, bytes(16)) == "EPERM"
    assert (box.attempt("ioctl", own, NS_MNT_GET_INFO, bytes(16)) == OK) == since(6, 12)


def test_listing_namespaces(box, container):
    room = bytearray(8 * 256)
    count = raw(box, "listns", struct.pack("I28x", 32), room, 256, 0)
    assert [outcome(count)] == verdicts((6, 19), OK)
    listed = struct.unpack_from(f"{max(count, 0)}Q", room)
    assert (mount_namespace_id(box) in listed) == since(6, 19)
    assert mount_namespace_id(container) not in listed


def test_listing_mounts(box, outsider, container):
    def list_mounts(probe, owner):
        request = struct.pack("I4xqQQ", 32, -1, 0, mount_namespace_id(owner))
        return attempt(probe, "listmount", request, bytes(64), 8, 0)

    assert [list_mounts(box, box), list_mounts(outsider, container)] == verdicts((6, 8), OK, OK)
    assert list_mounts(box, container) != OK


def test_socket_options_through_io_uring(box):
    def set_option(option, value):
        with new_socket(box, socket.AF_INET) as tcp:
            # The level and the option share `addr`; the length lies where a send has its own.
            return ring.attempt(URING_CMD, tcp, socket.SOL_IP | option << 32, 0, SOCKET_SETSOCKOPT,
                                addr3=value, addr_length=len(value))

    ring = uring.Ring(box)
    seen = [set_option(IP_OPTIONS, b"\1\1\1\1"), set_option(socket.IP_TTL, struct.pack("i", 9))]
    assert seen == (["EPERM", OK] if since(6, 7) else ["ENOTSUP"] * 2)


@pytest.mark.parametrize("listed", [False, True], ids=["unlisted", "listed"])
def test_a_core_dump_reaches_only_a_listed_socket(listed, cleanup, home, workspace):
    place = make_folder(home / "dumps") / "socket"
    server = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    server.bind(str(place))
    server.listen()
    cleanup.callback(CORE_PATTERN.write_text, CORE_PATTERN.read_text())
    CORE_PATTERN.write_text(f"@{place}")
    sockets = f"network: {{sockets: [{place}]}}\n" if listed else ""
    policy = make_file(home / "policy.yaml", f"version: 1\n{sockets}")
    with spawn("cgfence", "run", "-p", policy, "--", "sh", "-c", "kill -SEGV $$",
               cwd=workspace) as crash:
        ended = os.pidfd_open(crash.pid)
        cleanup.callback(os.close, ended)
        arrived = server in select.select([server, ended], [], [], PATIENCE)[0]
        server.close()
    assert crash.returncode in (-11, 128 + 11)
    assert arrived == (listed and since(6, 16))
