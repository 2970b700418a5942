"""A server that is away is reported as such, and one that is only silent is waited for."""

import re
import socket
import subprocess

import pytest
from peers import HOST, OK, hello, request, server_hello, server_name

NOT_THE_POLICY = "The cause is the network or the server, not the sandbox's policy."
GREETING = hello(server_name(HOST.encode()))
INSPECTED = {"host": HOST, "methods": ["GET"]}


@pytest.mark.parametrize("scheme, rule, flag", [
    ("http", HOST, "--http1.1"), ("https", HOST, "--http2"), ("https", INSPECTED, "--http1.1"),
    ("https", INSPECTED, "--http2")], ids=["plain", "uninspected", "inspected", "HTTP/2"])
def test_a_server_that_refuses(gateway, origin, scheme, rule, flag):
    origin.socket.close()
    page = gateway.box(origin.port, rule).curl(f"{scheme}://{HOST}/", flag).stdout
    target = f"{HOST}:{origin.port}"
    assert gateway.unreachable() == [{"op": "connect", "target": target, "message": (
        f"Connecting to {target} failed: the server cannot be reached: Connection refused. "
        f"{NOT_THE_POLICY}")}]
    assert (NOT_THE_POLICY in page) == (scheme == "http" or rule is INSPECTED)
    assert gateway.denials() == []


def test_neither_a_refusal_nor_a_success_is_reported(gateway, site):
    box = gateway.box(site.https, INSPECTED)
    assert box.curl(f"https://{HOST}/").stdout == f"{HOST} GET /\n"
    assert "access denied" in box.curl("https://other.example/").stderr
    box.await_connections(0)
    assert gateway.unreachable() == []


def test_a_server_that_hangs_up_on_the_greeting(gateway, origin):
    client = gateway.box(origin.port, HOST).connect().send(GREETING)
    origin.accept().close()
    assert client.rest() == b"" and "hung up" in gateway.unreachable()[0]["message"]


@pytest.mark.parametrize("unanswered", ["SYN", "greeting"])
def test_a_client_that_gives_up_first(gateway, origin, cleanup, unanswered):
    if unanswered == "SYN":
        origin.socket.listen(0)
        cleanup.enter_context(socket.create_connection(("127.0.0.1", origin.port)))
    box = gateway.box(origin.port, HOST)
    assert box.curl(f"https://{HOST}/", "-m", "3").returncode == 28
    box.await_connections(0)
    assert "when the program gave up" in gateway.unreachable()[0]["message"]


def test_a_flood_gives_few_reports(gateway, origin):
    origin.socket.close()
    box = gateway.box(origin.port, "*.example")
    clients = [box.connect() for _ in range(200)]
    for number, client in enumerate(clients):
        client.send(request(host=f"n{number}.example"))
    assert {client.refusal()[0] for client in clients} == {502}
    assert 10 <= len(gateway.unreachable()) <= 60


@pytest.mark.parametrize("question, answer", [(request(), OK[:-1]), (GREETING, server_hello())],
                         ids=["request", "tunnel"])
def test_a_silent_server_is_probed_within_half_a_minute(gateway, origin, question, answer):
    client = gateway.box(origin.port, HOST).connect().send(question)
    server = origin.accept()
    server.read(len(question))
    server.send(answer)
    client.read(len(answer))
    sockets = subprocess.check_output(["ss", "-Htno", "dst", f"127.0.0.1:{origin.port}"], text=True)
    assert 0 < int(re.search(r"timer:\(keepalive,(\d+)sec", sockets)[1]) <= 30
