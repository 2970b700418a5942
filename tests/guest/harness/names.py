"""A real DNS server on the remote host, and lookups made by a probe."""

import itertools
import os
import signal
import socket
import struct
import subprocess
from collections import namedtuple
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from socket import SOCK_DGRAM, SOCK_STREAM

from .network import family_of, new_socket, on_remote_host, readable, sockaddr
from .system import PATIENCE, make_file, spawn, wait_until

NAME_SERVER = "192.0.2.2"
RESOLV_CONF = Path("/etc/resolv.conf")
SETTINGS = Path("/etc/cgfence/cgfenced.yaml")
A, CNAME, PTR, TXT, AAAA, SRV, HTTPS = 1, 5, 12, 16, 28, 33, 65
NOERROR, FORMERR, SERVFAIL, NXDOMAIN = 0, 1, 2, 3
Reply = namedtuple("Reply", "code truncated records")
serial = itertools.count(1)


def is_listening(place, remote=True):
    with on_remote_host() if remote else nullcontext():
        with socket.socket(family_of(place)) as client:
            return client.connect_ex(place) == 0


@contextmanager
def server(place, *command, remote=True):
    """Runs a command as root, on the remote host, and waits until it listens."""
    with on_remote_host() if remote else nullcontext():
        process = spawn(*command, user="root", stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: process.poll() is not None or is_listening(place, remote), command[0])
        assert process.poll() is None, f"{command[0]} exited"
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(PATIENCE)


@contextmanager
def replaced(path, text):
    """Gives one of the machine's files another content for a while."""
    before = path.read_text() if path.exists() else None
    make_file(path, text, "root")
    try:
        yield
    finally:
        path.unlink() if before is None else path.write_text(before)


class NameServer(ExitStack):
    """dnsmasq, for names under .test. `hosts` maps each name to its addresses."""

    def __init__(self, hosts, *options, address=NAME_SERVER, remote=True):
        super().__init__()
        folder = Path(f"/run/names-{next(serial)}")
        self.hosts, self.log = folder / "hosts", folder / "log"
        self.write(hosts)
        self.process = self.enter_context(server(
            (address, 53), "dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null",
            "--user=root", "--pid-file=", "--no-resolv", "--no-hosts", "--local=/test/",
            "--local-ttl=1", "--bind-interfaces", f"--listen-address={address}",
            f"--addn-hosts={self.hosts}", "--log-queries", f"--log-facility={self.log}", *options,
            remote=remote))

    def write(self, hosts):
        make_file(self.hosts, "".join(f"{address} {name}\n" for name, addresses in hosts.items()
                                      for address in addresses), "root")

    def change(self, hosts):
        readings = self.log.read_text().count(f"read {self.hosts}")
        self.write(hosts)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.log.read_text().count(f"read {self.hosts}") > readings, "dnsmasq")

    def was_asked(self, name):
        return f"] {name} from" in self.log.read_text()


@contextmanager
def name_server(hosts, *options):
    """A NameServer that this machine uses."""
    with NameServer(hosts, *options) as started:
        with replaced(RESOLV_CONF, f"nameserver {NAME_SERVER}\n"):
            yield started


@contextmanager
def settings(daemon, text):
    """Restarts the daemon with this cgfenced.yaml, and leaves it stopped."""
    with replaced(SETTINGS, f"version: 1\n{text}\n"):
        daemon.stop()
        daemon.start()
        try:
            yield
        finally:
            daemon.stop()


def question(name, kind=A):
    labels = b"".join(bytes([len(label)]) + label for label in os.fsencode(name).split(b"."))
    return struct.pack(">6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack(">xHH", kind, 1)


def skip_name(data, at):
    while 0 < data[at] < 0xc0:
        at += 1 + data[at]
    return at + (2 if data[at] else 1)


def read_reply(data):
    _, flags, questions, count = struct.unpack_from(">4H", data)
    at, records = skip_name(data, 12) + 4 if questions else 12, []
    for _ in range(count):
        at = skip_name(data, at)
        kind, length = struct.unpack_from(">H6xH", data, at)
        value = bytes(data[at + 10:at + 10 + length])
        family = {A: socket.AF_INET, AAAA: socket.AF_INET6}.get(kind)
        records.append(socket.inet_ntop(family, value) if family else value)
        at += 10 + length
    return Reply(flags & 0xf, bool(flags & 0x200), records)


def receive(probe, descriptor, size, flags=0):
    assert readable(probe, descriptor, 30), "no reply came"
    data = bytearray(size)
    return bytes(data[:probe.call("recvfrom", descriptor, data, size, flags, 0, 0)])


def exchange(probe, message, address=NAME_SERVER, tcp=False):
    with new_socket(probe, family_of((address, 53)), SOCK_STREAM if tcp else SOCK_DGRAM) as client:
        probe.call("connect", client, *sockaddr((address, 53)))
        message = struct.pack(">H", len(message)) + message if tcp else message
        probe.call("write", client, message, len(message))
        if not tcp:
            return read_reply(receive(probe, client, 2048))
        length, = struct.unpack(">H", receive(probe, client, 2, socket.MSG_WAITALL))
        return read_reply(receive(probe, client, length, socket.MSG_WAITALL))


def ask(probe, name, kind=A, **options):
    return exchange(probe, question(name, kind), **options)


def fetch(probe, place, *hosts):
    """One GET for each Host, on one connection; returns the statuses."""
    statuses = []
    with new_socket(probe, family_of(place)) as client:
        probe.call("connect", client, *sockaddr(place))
        for host in hosts:
            request = f"HEAD /hello HTTP/1.1\r\nHost: {host}\r\n\r\n"
            probe.call("write", client, request, len(request))
            head = b""
            while b"\r\n\r\n" not in head and (more := receive(probe, client, 2048)):
                head += more
            statuses.append(int(head.split()[1]) if head else None)
    return statuses
