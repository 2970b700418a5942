"""io_uring and 32-bit system calls get the same verdicts as ordinary ones."""

import os
import resource
import socket
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

import pytest

from harness import uring
from harness.network import (
    IPPROTO_MPTCP, LISTED, UNLISTED, msghdr_members, new_socket, serve, sockaddr)
from harness.probe import OK, Struct
from harness.syscalls import AT_FDCWD, COMPAT
from harness.system import make_file

PORT = 2222
SOCKETCALLS = {"socket": 1, "connect": 3, "sendto": 11}


@pytest.fixture
def online(sandbox, servers):
    for host in (LISTED, UNLISTED):
        servers.remote((host, PORT))
    return sandbox("--host", f"{LISTED}:{PORT}")


@pytest.fixture(params=[(0, 0), (uring.IN_WORKER, 0), (0, uring.SETUP_SQPOLL)],
                ids=["inline", "in a worker", "polled"])
def ring(request, online):
    return uring.Ring(online, *request.param)


def test_files_through_io_uring(ring, home, workspace):
    for folder, verdict in ((home / "elsewhere", "EACCES"), (workspace / "src", OK)):
        file = make_file(folder / "file")
        seen = {
            "open": ring.attempt(uring.OPENAT, AT_FDCWD, file),
            "create": ring.attempt(uring.OPENAT, AT_FDCWD, folder / "new", 0o644,
                                   flags=os.O_CREAT | os.O_WRONLY),
            "mkdir": ring.attempt(uring.MKDIRAT, AT_FDCWD, folder / "folder", 0o755),
            "symlink": ring.attempt(uring.SYMLINKAT, AT_FDCWD, "x", addr2=folder / "symlink"),
            "link": ring.attempt(uring.LINKAT, AT_FDCWD, file, AT_FDCWD, "linked"),
            "setxattr": ring.attempt(uring.SETXATTR, 0, "user.x", 1, b"1", addr3=file),
            "rename": ring.attempt(uring.RENAMEAT, AT_FDCWD, file, AT_FDCWD, "moved"),
            "unlink": ring.attempt(uring.UNLINKAT, AT_FDCWD, make_file(folder / "doomed")),
        }
        assert seen == dict.fromkeys(seen, verdict)
    assert ring.attempt(uring.STATX, AT_FDCWD, home / ".ssh", 0x7FF, bytes(256)) == "ENOENT"
    assert ring.attempt(uring.STATX, AT_FDCWD, "README", 0x7FF, bytes(256)) == OK


def test_network_through_io_uring(ring, online, outsider):
    def connect(place):
        address, length = sockaddr(place)
        with new_socket(online, AF_INET) as tcp:
            return ring.attempt(uring.CONNECT, tcp, address, addr2=length)

    for host, verdict in ((UNLISTED, "EACCES"), (LISTED, OK)):
        address, length = sockaddr((host, PORT))
        seen = {"connect": connect((host, PORT))}
        for name, opcode in (("send", uring.SEND), ("zero-copy send", uring.SEND_ZC)):
            with new_socket(online, AF_INET, SOCK_DGRAM) as udp:
                seen[name] = ring.attempt(opcode, udp, b"x", 1, address, addr_length=length)
        with new_socket(online, AF_INET, SOCK_DGRAM) as udp:
            seen["sendmsg"] = ring.attempt(uring.SENDMSG, udp,
                                           Struct("7Q", *msghdr_members((host, PORT))), 1)
        assert seen == dict.fromkeys(seen, verdict)
    assert connect(serve(outsider, ("127.0.0.1", 0))[1]) == "EACCES"
    assert connect(serve(online, ("127.0.0.1", 0))[1]) == OK
    for protocol, verdict in ((IPPROTO_MPTCP, "EACCES"), (socket.IPPROTO_TCP, OK)):
        assert ring.attempt(uring.SOCKET, AF_INET, 0, protocol, SOCK_STREAM) == verdict


def test_files_through_32_bit_calls(box, home, workspace):
    for folder, verdict in ((home / "elsewhere", "EACCES"), (workspace / "src", OK)):
        file = make_file(folder / "file")
        calls = {"open": (file, os.O_RDONLY), "creat": (folder / "new", 0o644),
                 "truncate64": (file, 0, 0), "chmod": (file, 0o600), "utimes": (file, 0),
                 "chown32": (file, 1000, 1000), "link": (file, "linked"),
                 "rename": (file, "moved"), "unlink": (make_file(folder / "doomed"),)}
        assert {name: box.attempt_32(name, *arguments)
                for name, arguments in calls.items()} == dict.fromkeys(calls, verdict)
    assert box.attempt_32("stat64", home / ".ssh", bytes(104)) == "ENOENT"
    assert box.attempt_32("stat64", "README", bytes(104)) == OK


def test_network_through_32_bit_calls(online):
    def socketcall(name, *arguments):
        return online.attempt_32("socketcall", SOCKETCALLS[name],
                                 Struct(f"{len(arguments)}I", *arguments))

    # Only x86 has the second way.
    for call in [online.attempt_32, socketcall] if "socketcall" in COMPAT else [online.attempt_32]:
        for host, verdict in ((UNLISTED, "EACCES"), (LISTED, OK)):
            address = sockaddr((host, PORT))
            with new_socket(online, AF_INET) as tcp:
                assert call("connect", tcp, *address) == verdict
            with new_socket(online, AF_INET, SOCK_DGRAM) as udp:
                assert call("sendto", udp, b"x", 1, 0, *address) == verdict
        assert call("socket", AF_INET, SOCK_STREAM, IPPROTO_MPTCP) == "EACCES"
        assert call("socket", AF_INET, SOCK_STREAM, 0) == OK


def test_outsiders_through_32_bit_calls(box, outsider):
    for pid, verdict in ((outsider.pid, "EPERM"), (box.spawn(), OK)):
        assert box.attempt_32("kill", pid, 0) == verdict
        assert box.attempt_32("prlimit64", pid, resource.RLIMIT_CORE, bytes(16), 0) == verdict
