"""Without its daemon, a gateway finishes what is under way and takes nothing new."""

import time

import pytest
from peers import HOST, OK, PATIENCE, hello, request, server_hello, server_name


def test_what_is_under_way_runs_to_its_end(gateway, origin):
    box = gateway.box(origin.port, HOST)
    streaming = box.connect().send(request())
    stream = origin.accept().send(OK[:-1])
    streaming.read(len(OK) - 1)
    tunnelled = box.connect().send(hello(server_name(HOST.encode())))
    tunnel = origin.accept().send(server_hello())
    tunnelled.read(len(server_hello()))
    silent = box.connect()
    box.await_connections(3)

    gateway.tell("drain")
    start = time.monotonic()
    with pytest.raises(ConnectionRefusedError):
        box.connect()
    assert silent.rest() == b"" and time.monotonic() - start < 4
    streaming.send(request("/next"))
    stream.send(OK[-1:])
    assert streaming.rest() == OK[-1:] and b"/next" not in stream.rest()
    streaming.close()
    tunnel.send(b"more")
    assert tunnelled.read(4) == b"more"
    tunnelled.close()
    assert gateway.process.wait(PATIENCE) == 0


def test_a_kept_connection_closes_and_a_new_one_gets_one_request(gateway, origin):
    box = gateway.box(origin.port, HOST)
    kept = box.connect().send(request())
    origin.accept().send(OK)
    kept.read(len(OK))
    fresh = box.connect()
    box.await_connections(2)
    gateway.tell("drain")
    assert kept.rest() == b""
    fresh.send(request())
    origin.accept().send(OK)
    assert "Connection: close" in fresh.head() and fresh.rest() == b"ok"
