"""Another user gains nothing from the daemon, and cannot exhaust it."""

import json
import mmap
import os
import resource
import signal
import socket
import time

import pytest

from harness.daemon import CONTROL_SOCKET, EVENT_LOG, INSIDE_SOCKET, PINS, request
from harness.network import sockaddr
from harness.probe import OK, Struct
from harness.system import cgfence, make_folder

CONNECTIONS_PER_USER = 1280


def dial(probe, place=CONTROL_SOCKET):
    descriptor = probe.call("socket", socket.AF_UNIX, socket.SOCK_STREAM, 0)
    probe.call("connect", descriptor, *sockaddr(place))
    return descriptor


def converse(probe, message, place=CONTROL_SOCKET, attached=None):
    """Sends bytes as the probe, with a descriptor if given; returns the lines of the reply."""
    descriptor = dial(probe, place)
    rights = (0, 0) if attached is None else (
        Struct("Qiii4x", 20, socket.SOL_SOCKET, socket.SCM_RIGHTS, attached), 24)
    probe.call("sendmsg", descriptor,
               Struct("7Q", 0, 0, Struct("QQ", message, len(message)), 1, *rights, 0), 0)
    reply, chunk = b"", bytearray(16384)
    while (length := probe.raw("read", descriptor, chunk, len(chunk))) > 0:
        reply += chunk[:length]
    probe.call("close", descriptor)
    return [json.loads(line) for line in reply.splitlines()]


def ask(probe, op, place=CONTROL_SOCKET, attached=None, **members):
    message = json.dumps({"v": 1, "op": op, **members}).encode() + b"\n"
    return converse(probe, message, place, attached)


@pytest.fixture
def other(unconfined):
    return unconfined(user="other", cwd="/")


def test_another_user_s_sandbox_is_neither_shown_nor_controlled(box, other, outsider):
    box.read(".env")
    box.denial()
    shown = request("show", name=box.name)
    for name in (box.name, str(shown["sandbox"]["id"])):
        for op in ("show", "stop", "detach", "update"):
            reply, = ask(other, op, name=name, policy=shown["policy"], uid=1000, owner=1000)
            assert reply.get("code") in ("missing", "denied"), (op, reply)
        assert not [line for line in ask(other, "events", sandbox=name) if "type" in line]
    assert ask(other, "list")[0]["sandboxes"] == []
    assert box.name not in json.dumps(ask(other, "events"))
    assert box.name in json.dumps(ask(outsider, "events", sandbox=box.name))
    assert ask(outsider, "show", name=box.name)[0]["ok"]
    assert box.read("README") == OK


def test_root_s_requests_are_refused_to_users(box, outsider, cgroup):
    shown = request("show", name=box.name)
    folder = outsider.call("open", cgroup.path, os.O_RDONLY)
    assert ask(outsider, "attach", attached=folder, owner=1000, policy=shown["policy"],
               request=shown["request"])[0]["code"] == "denied"
    assert ask(outsider, "detach", name=box.name)[0]["code"] == "denied"
    assert ask(outsider, "unload")[0]["code"] == "denied"
    assert box.read(".env") == "EACCES"


def test_only_the_caller_s_own_child_can_be_confined(box, other, outsider, unconfined):
    shown = request("show", name=box.name)

    def start(caller, pid):
        return ask(caller, "start", attached=caller.call("pidfd_open", pid, 0), command=["x"],
                   policy=shown["policy"], request=shown["request"])[0]

    no_new_privs = (38, 1, 0, 0, 0)
    outsider.call("prctl", *no_new_privs)
    assert not start(other, outsider.pid)["ok"]
    assert not start(unconfined(), outsider.pid)["ok"]
    assert not start(outsider, box.pid)["ok"]
    assert outsider.read(".env") == OK
    careless = unconfined()
    assert not start(careless, careless.spawn())["ok"], "that child could still gain privileges"
    child = outsider.spawn()
    assert start(outsider, child)["ok"]
    outsider.call("kill", child, signal.SIGKILL)


def test_from_inside_only_its_own_sandbox_shows(box, sandbox):
    neighbour = sandbox()
    assert ask(box, "show", INSIDE_SOCKET)[0]["sandbox"]["name"] == box.name
    assert "sandbox" not in ask(box, "show", INSIDE_SOCKET, name=neighbour.name)[0]
    policy = request("show", name=box.name)["policy"]
    for op in ("list", "stop", "detach", "update", "unload", "attach"):
        assert not ask(box, op, INSIDE_SOCKET, name=box.name, policy=policy)[0]["ok"], op


def test_the_inside_socket_tells_outsiders_nothing(box, other):
    assert box.name not in json.dumps([line.get("sandbox") for line in
                                       ask(other, "show", INSIDE_SOCKET, name=box.name)])
    assert ask(box, "show", INSIDE_SOCKET)[0]["ok"]


def test_the_daemon_s_files_are_root_s(box, other):
    for path in (EVENT_LOG, PINS, "/run/cgfence/sandboxes"):
        assert other.read(path) == "EACCES", path
    assert other.create("/run/cgfence/planted") == "EACCES"
    assert other.stat(CONTROL_SOCKET) == OK


def test_a_policy_file_is_read_with_the_user_s_rights(home):
    result = cgfence("run", "-p", "/etc/shadow", "--", "true", user="other",
                     cwd=make_folder("/home/other/work", "other"))
    assert result.returncode == 125 and "root:" not in result.stderr


def test_malformed_requests(other, daemon):
    messages = [b"\n", b"[]\n", b"{\n", b"\xff\0\n", b"[" * 5000 + b"\n", b'{"v":1}\n',
                b'{"v":99,"op":"status"}\n', b'{"v":1,"op":7}\n', b'{"v":1,"op":"frob"}\n',
                b'{"v":1,"op":"show","name":{}}\n', b'{"v":1,"op":"start"}\n',
                b'{"v":1,"op":"start","policy":[],"request":1,"command":2}\n']
    for message in messages:
        reply, = converse(other, message)
        assert reply["ok"] is False and reply["error"], message
    assert ask(other, "status")[0]["enforcing"]


def test_descriptors_sent_to_the_daemon_do_not_pile_up(other, daemon):
    def held():
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

    before = held()
    for _ in range(30):
        assert ask(other, "status", attached=0)[0]["ok"]
    assert held() <= before + 2


def test_an_endless_request_is_cut_off(other, daemon):
    descriptor, size = dial(other), 1 << 20
    zeros = other.call("mmap", 0, size, mmap.PROT_READ, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS,
                       -1, 0)
    sent = 0
    while (length := other.raw("write", descriptor, zeros, size)) > 0:
        sent += length
        assert sent < 32 << 20, "the daemon keeps reading"
    assert cgfence("status").returncode == 0


def test_idle_connections_starve_nobody_else(unconfined, sandbox):
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    hog = unconfined(user="other", cwd="/")
    hog.call("setrlimit", resource.RLIMIT_NOFILE, Struct("QQ", limit[1], limit[1]))
    for _ in range(CONNECTIONS_PER_USER + 50):
        dial(hog)
    started = time.monotonic()
    assert sandbox().read("README") == OK
    assert time.monotonic() - started < 20
