"""Socket calls for a probe, and servers for it to reach."""

import ctypes
import os
import select
import socket
import struct
from contextlib import contextmanager, nullcontext
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

from .probe import Struct
from .syscalls import CLONE_NEWNET

THIS_HOST, THIS_HOST_6 = "192.0.2.1", "2001:db8::1"
LISTED, UNLISTED = "192.0.2.4", "192.0.2.5"
LISTED_6, UNLISTED_6 = "2001:db8::4", "2001:db8::5"
IPPROTO_MPTCP = 262
libc = ctypes.CDLL(None, use_errno=True)


def family_of(place):
    """A place is (address, port), or a unix socket's path, or "\\0name"."""
    if not isinstance(place, tuple):
        return AF_UNIX
    return AF_INET6 if ":" in place[0] else AF_INET


def sockaddr(place, family=None):
    """The address and its length. `family` only changes the label."""
    real = family_of(place)
    if real == AF_UNIX:
        body = os.fsencode(place)
    else:
        packed = socket.inet_pton(real, place[0])
        body = struct.pack(">H4s8x" if real == AF_INET else ">H4x16s4x", place[1], packed)
    return struct.pack("H", real if family is None else family) + body, 2 + len(body)


def msghdr_members(place, payload=b"x"):
    return (*sockaddr(place), Struct("QQ", payload, len(payload)), 1, 0, 0, 0)


@contextmanager
def new_socket(probe, family, kind=SOCK_STREAM):
    descriptor = probe.call("socket", family, kind, 0)
    yield descriptor
    probe.call("close", descriptor)


def connect(probe, place, kind=SOCK_STREAM):
    with new_socket(probe, family_of(place), kind) as descriptor:
        return probe.attempt("connect", descriptor, *sockaddr(place))


def send(probe, place, kind=SOCK_DGRAM, flags=0):
    with new_socket(probe, family_of(place), kind) as descriptor:
        return probe.attempt("sendto", descriptor, b"x", 1, flags, *sockaddr(place))


def set_option(probe, descriptor, level, name, value=struct.pack("i", 1)):
    return probe.attempt("setsockopt", descriptor, level, name, value, len(value))


def local_port(probe, descriptor):
    name = bytearray(28)
    probe.call("getsockname", descriptor, name, struct.pack("i", len(name)))
    return struct.unpack_from(">H", name, 2)[0]


def serve(probe, place, kind=SOCK_STREAM):
    """Makes the probe listen; returns the descriptor and the place, with its port filled in."""
    descriptor = probe.call("socket", family_of(place), kind | socket.SOCK_NONBLOCK, 0)
    probe.call("bind", descriptor, *sockaddr(place))
    if kind != SOCK_DGRAM:
        probe.call("listen", descriptor, 16)
    if isinstance(place, tuple):
        place = (place[0], local_port(probe, descriptor))
    return descriptor, place


def readable(probe, descriptor, seconds):
    return probe.call("poll", struct.pack("ihh", descriptor, select.POLLIN, 0), 1,
                      int(seconds * 1000)) == 1


@contextmanager
def on_remote_host():
    """Sockets made within the block belong to the remote network namespace."""
    with open("/proc/self/ns/net") as here, open("/run/netns/remote") as there:
        assert libc.setns(there.fileno(), CLONE_NEWNET) == 0
        try:
            yield
        finally:
            assert libc.setns(here.fileno(), CLONE_NEWNET) == 0


def arrived(server, seconds=0.2):
    """Takes a waiting datagram or connection, and says whether there was one."""
    if not select.select([server], [], [], seconds)[0]:
        return False
    if server.type == SOCK_DGRAM:
        server.recv(1024)
    else:
        server.accept()[0].close()
    return True


class Servers:
    def __init__(self, cleanup):
        self.cleanup = cleanup

    def socket(self, family, kind, remote):
        with on_remote_host() if remote else nullcontext():
            return self.cleanup.enter_context(socket.socket(family, kind))

    def local(self, place, kind=SOCK_STREAM, remote=False):
        server = self.socket(family_of(place), kind, remote)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind(place)
        if kind == SOCK_STREAM:
            server.listen(128)
        return server

    def remote(self, place, kind=SOCK_STREAM):
        return self.local(place, kind, remote=True)
