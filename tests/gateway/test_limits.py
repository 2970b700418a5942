"""A slow or greedy peer is cut off, and costs other sandboxes nothing."""

import socket
import time

import pytest
from peers import HOST, OK, hello, request, server_name

GREETING = hello(server_name(HOST.encode()))


def is_served(box):
    try:
        return bool(box.connect().send(request()).more())
    except ConnectionError:
        return False


@pytest.mark.parametrize("data", [b"", GREETING[:20], GREETING, b"SSH-2.0"],
                         ids=["nothing", "half a hello", "a silent server", "half a banner"])
def test_a_greeting_has_a_deadline(gateway, origin, data):
    gateway.configure(handshake_ms=200)
    assert gateway.box(origin.port, HOST).connect().send(data).rest() == b""


def test_a_handshake_has_a_deadline(gateway, origin):
    box = gateway.box(origin.port, {"host": HOST, "methods": ["GET"]})
    client = box.connect_tls()
    gateway.configure(handshake_ms=500)
    status, text = client.send(request()).refusal()
    assert status == 502 and "timed out" in text


def test_trickling_does_not_extend_a_head_s_deadline(gateway, origin):
    gateway.configure(handshake_ms=1000)
    client = gateway.box(origin.port, HOST).connect().send(b"GET /")
    deadline = time.monotonic() + 10
    while client.send(b"a").is_silent():
        assert time.monotonic() < deadline
    assert client.refusal()[0] == 408


def test_a_slow_response_lasts_until_it_falls_silent(gateway, origin):
    gateway.configure(handshake_ms=1000, silence_ms=1500)
    box = gateway.box(origin.port, HOST)
    client = box.connect().send(request())
    server = origin.accept().send(b"HTTP/1.1 200 OK\r\n\r\n")
    for _ in range(8):
        time.sleep(0.25)
        server.send(b"a")
    assert client.refusal() == (200, "a" * 8)
    box.await_connections(0)


@pytest.mark.parametrize("deaf", ["client", "server"])
def test_a_side_that_does_not_read_slows_the_other(gateway, origin, deaf):
    box = gateway.box(origin.port, HOST)
    size = 200 << 20
    client = box.connect().send(request("/", f"Content-Length: {size}", method="PUT"))
    server = origin.accept().send(b"HTTP/1.1 200 OK\r\n\r\n")
    talker = server if deaf == "client" else client
    talker.socket.settimeout(1)
    sent = 0
    with pytest.raises(TimeoutError):
        while sent < size:
            sent += talker.socket.send(bytes(1 << 20))
    other = box.connect().send(request())
    origin.accept().send(OK)
    assert other.read(len(OK)) == OK


def test_a_sandbox_has_a_share_of_the_connections(gateway, site):
    gateway.configure(sandbox_connections=20, connections=48)
    first, second, third = (gateway.box(site.http, HOST, number=number) for number in range(3))
    held = [first.connect() for _ in range(20)]
    first.await_connections(20)
    assert not is_served(first)
    assert "too many web connections" in gateway.denial()["message"]
    held += [second.connect() for _ in range(16)]
    second.await_connections(16)
    assert not is_served(second) and is_served(third)
    held[0].close()
    held[-1].close()
    second.await_connections(15)
    assert is_served(second)


def test_a_sandbox_s_end_closes_its_connections(gateway, origin):
    client = gateway.box(origin.port, HOST).connect().send(request())
    server = origin.accept()
    server.head()
    gateway.box(origin.port)
    assert client.rest() == server.rest() == b""


@pytest.mark.parametrize("fault", ["refuses", "is silent"])
def test_another_address_of_the_name_is_tried(gateway, origin, cleanup, fault):
    spare = cleanup.enter_context(socket.create_server(("127.0.0.9", origin.port)))
    if fault == "refuses":
        origin.socket.close()
    else:
        origin.socket.listen(0)
        cleanup.enter_context(socket.create_connection(("127.0.0.1", origin.port)))
    origin.socket = spare
    box = gateway.box(origin.port, "*.example")
    client = box.connect().send(request(host="twice.example"))
    origin.accept().send(OK)
    assert client.read(len(OK)) == OK

    gateway.configure(handshake_ms=2000)
    box.allow("*.example", {"address": True})
    clients = [box.connect().send(request(host=host)) for host in (HOST, "twice.example")]
    assert [client.refusal()[0] for client in clients] == [502, 502]
