"""cgfence-gateway itself, with the test as its daemon. No name here is looked up upstream."""

import json
import os
import socket
import subprocess
import time

import pytest
from descriptions import description
from peers import PATIENCE

NOERROR, NXDOMAIN = 0, 3
TYPE_HTTPS = 65  # answered without asking any server


class Daemon:
    def __init__(self, cleanup):
        self.socket, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        cleanup.enter_context(self.socket).settimeout(PATIENCE)
        with far:
            self.process = cleanup.enter_context(subprocess.Popen(
                ["sh", "-c", 'exec "$0" 3<&0 </dev/null', os.environ["GATEWAY_PROGRAM"]],
                stdin=far))
        cleanup.callback(self.process.kill)
        self.client = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.client.settimeout(PATIENCE)
        self.send(op="settings")
        described = description({"rules": [{"host": "allowed.example"}]})
        with socket.socket(type=socket.SOCK_DGRAM) as listener, \
                open(os.memfd_create("description"), "w") as file:
            listener.bind(("127.0.0.1", 0))
            self.client.connect(listener.getsockname())
            json.dump({"parent": 0, "outermost": 1, "listeners": 1, **described}, file)
            file.flush()
            self.send(file.fileno(), listener.fileno(), op="sandbox", handle=1)

    def send(self, *fds, **message):
        socket.send_fds(self.socket, [json.dumps(message).encode() + b"\n"], fds)

    def receive(self):
        return json.loads(self.socket.recv(1 << 16))

    def ask(self, label):
        name = bytes([len(label)]) + label + b"\7example\0"
        self.client.send(b"\0\1\1\0\0\1" + bytes(6) + name + bytes([0, TYPE_HTTPS, 0, 1]))
        return self.client.recv(512)[3] & 15


@pytest.fixture
def daemon(cleanup):
    return Daemon(cleanup)


def test_a_refused_name_is_reported(daemon):
    assert (daemon.ask(b"allowed"), daemon.ask(b"other")) == (NOERROR, NXDOMAIN)
    assert daemon.receive() == {"op": "denial", "handle": 1, "pid": 0, "comm": "", "audited": False,
                                "facts": {"op": "resolve", "name": "other.example",
                                          "program": ""}}
    daemon.send(op="ping")
    assert daemon.receive() == {"op": "pong"}
    daemon.socket.close()
    assert daemon.process.wait(PATIENCE) == 0


def test_denials_are_counted_while_the_daemon_does_not_read(daemon):
    flood, counted, message = 1300, 0, {}
    assert all(daemon.ask(b"other") == NXDOMAIN for _ in range(flood))
    assert daemon.ask(b"allowed") == NOERROR
    while counted < flood:
        message = daemon.receive()
        counted += message.get("count", 1)
    assert counted == flood and message["op"] == "lost"


def test_refused_names_are_paced_after_a_burst(daemon):
    def seconds_for(label, code, count):
        start = time.monotonic()
        assert all(daemon.ask(label) == code for _ in range(count))
        return time.monotonic() - start

    assert seconds_for(b"allowed", NOERROR, 1000) < 5
    burst = seconds_for(b"other", NXDOMAIN, 500)
    assert burst < 5
    assert burst + seconds_for(b"other", NXDOMAIN, 150) > 2.8
