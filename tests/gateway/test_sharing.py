"""Nested sandboxes share one quota, and a client that has gone gives its slot back."""

import os
import resource
import socket
import time
from pathlib import Path

import pytest
from peers import HOST, OK, hello, request, server_hello, server_name

GREETING = hello(server_name(HOST.encode()))


def is_served(box, origin):
    client = box.connect()
    try:
        client.send(request())
        if not client.is_silent():
            return False
    except ConnectionError:
        return False
    origin.accept().send(OK)
    return client.read(len(OK)) == OK


def test_children_share_the_outermost_sandbox_s_connections(gateway, origin):
    gateway.configure(sandbox_connections=24, connections=48)
    outer, other = (gateway.box(origin.port, HOST, number=number) for number in (0, 1))
    children = [gateway.box(origin.port, HOST, number=10 + i, parent=outer) for i in range(12)]
    held = [child.connect() for child in children for _ in range(24)]
    while len(gateway.denials()) < len(held) - 24:
        time.sleep(0.05)
    outer.await_connections(24)
    assert not is_served(outer, origin)
    assert all(denial["message"].endswith("24 for one sandbox and all those inside it.")
               for denial in gateway.denials())
    assert is_served(other, origin)
    for client in held:
        client.close()
    outer.await_connections(0)
    assert is_served(children[0], origin)


def test_the_user_s_limit_is_named(gateway, origin):
    gateway.configure(connections=1)
    first, second = (gateway.box(origin.port, HOST, number=number) for number in (0, 1))
    assert is_served(first, origin) and not is_served(second, origin)
    assert gateway.denial()["message"].endswith("1 for all of one user's sandboxes.")


def test_a_child_follows_its_ancestors(gateway, origin):
    outer = gateway.box(origin.port, HOST)
    child = gateway.box(origin.port, HOST, number=1, parent=outer)
    assert is_served(child, origin)
    outer.allow()
    assert child.connect().send(request()).refusal()[0] == 403
    outer.allow(audit=True)
    assert is_served(child, origin)
    outer.tell("end")
    assert child.connect().send(request()).refusal()[0] == 403


def wait_in(phase, box, origin, cleanup):
    """Returns the client, and a function that has the server answer."""
    if phase == "dialling":
        origin.socket.listen(0)
        cleanup.enter_context(socket.create_connection(("127.0.0.1", origin.port)))
        return box.connect().send(request()), lambda: origin.accept() and origin.accept().send(OK)
    client = box.connect().send(request() if phase == "response" else GREETING)
    server = origin.accept()
    if phase == "tunnel":
        server.send(server_hello())
        client.read(len(server_hello()))
    return client, lambda: server.send(OK)


@pytest.mark.parametrize("phase", ["dialling", "response", "server hello", "tunnel"])
def test_a_client_that_has_gone_frees_its_slot(gateway, origin, cleanup, phase):
    box = gateway.box(origin.port, HOST)
    client, _ = wait_in(phase, box, origin, cleanup)
    box.await_connections(1)
    client.close()
    start = time.monotonic()
    box.await_connections(0)
    assert time.monotonic() - start < 5


@pytest.mark.parametrize("phase", ["dialling", "response", "tunnel"])
def test_a_client_that_half_closes_gets_a_late_answer(gateway, origin, cleanup, phase):
    client, answer = wait_in(phase, gateway.box(origin.port, HOST), origin, cleanup)
    client.socket.shutdown(socket.SHUT_WR)
    time.sleep(2.5)
    answer()
    assert client.read(len(OK)) == OK


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def test_it_waits_at_the_descriptor_limit(gateway, origin):
    box, pid = gateway.box(origin.port, HOST), gateway.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    client, before = box.connect().send(request()), cpu_seconds(pid)
    time.sleep(1)
    spent = cpu_seconds(pid) - before
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    origin.accept().send(OK)
    assert client.read(len(OK)) == OK and spent < 0.1
