"""HTTP on the wire: each request is judged, and the server reads what was judged."""

import os
import socket
import ssl

import pytest
from peers import HOST, OK, chunk, request

CHUNKED = "Transfer-Encoding: chunked"
WEBSOCKET = "Connection: keep-alive, Upgrade", "Upgrade: websocket"
SWITCHED = b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"


@pytest.fixture(params=["plain", "tls"])
def ends(request, gateway, origin):
    """A client, and the function that accepts its connection."""
    box = gateway.box(origin.port, {"host": HOST, "paths": ["/**"]})
    if request.param == "tls":
        return box.connect_tls(), origin.accept_tls
    return box.connect(), origin.accept


def test_each_request_of_a_pipeline_is_judged(ends):
    client, accept = ends
    client.send(request("/1") + request("/2", method="POST", body=b"body") +
                request("/3", host="other.example") + request("/4"))
    server = accept()
    assert server.head() == request("/1").decode()
    server.send(OK)
    assert server.until(b"body") == request("/2", method="POST", body=b"body")
    assert server.send(OK).rest() == b""
    assert client.read(2 * len(OK)) == 2 * OK
    status, text = client.refusal()
    assert status == 403
    assert text.startswith("cgfence: Blocked: GET http") and "//other.example" in text


def test_a_kept_connection_may_go_on_to_another_allowed_name(gateway, origin):
    client = gateway.box(origin.port, "*.example").connect()
    for host in HOST, "Other.Example.", f"{HOST}:{origin.port}":
        client.send(request("//a/../b%zz?c", host=host))
        assert origin.accept().send(OK).head() == request("//a/../b%zz?c", host=host).decode()
        assert client.read(len(OK)) == OK


def test_a_whole_url_becomes_a_path(gateway, origin):
    gateway.box(origin.port, HOST).connect().trickle(request(f"http://{HOST}?q"))
    assert origin.accept().head() == request("/?q").decode()


@pytest.mark.parametrize("method", ["QUERY", "PRI", "VERSION-CONTROL", "get", "x_1.~"])
def test_any_token_is_a_method(gateway, origin, method):
    box = gateway.box(origin.port, HOST)
    data = request("/caf\xc3\xa9?\xff", method=method, body=b"terms")
    box.connect().trickle(b"\r\n" + data)
    assert origin.accept().until(b"terms") == data
    box.allow({"host": HOST, "methods": ["GET", "QUERY"]})
    client = box.connect().send(data)
    if method == "QUERY":
        assert origin.accept().until(b"terms") == data
    else:
        assert client.refusal()[0] == 403


def test_a_response_with_loose_lines_is_tidied(gateway, origin):
    client = gateway.box(origin.port, HOST).connect().send(request())
    origin.accept().send(b"HTTP/1.1 200 OK\nA: b\r\n c\nTransfer-Encoding: chunked\n\n"
                         + chunk(b"ok") + chunk(b""))
    assert client.head() == f"HTTP/1.1 200 OK\r\nA: b c\r\n{CHUNKED}\r\n\r\n"
    assert client.chunks() == b"ok"


@pytest.mark.parametrize("data, status, why", [
    (request(method="connect"), 403, "CONNECT"),
    (request(method="GE(T"), 400, "not HTTP/1.1"),
    (request(""), 400, "not HTTP/1.1"),
    (b"AMQP\1\1", 400, "not HTTP/1.1"),
    (request("http://other.example/"), 400, "different servers"),
    (request(f"http://{HOST}/", host="other.example"), 400, "different servers"),
    (request(f"http://{HOST}@other.example/"), 400, "different servers"),
    (request(f"ftp://{HOST}/"), 400, "neither a path nor"),
    (b"GET http://other.example/ HTTP/1.1\r\n\r\n", 403, "does not allow that host"),
    (request("other.example:443", method="CONNECT"), 403, "CONNECT"),
    (request("/", "Host: other.example"), 400, "more than one Host"),
    (request(host=f"{HOST}, other.example"), 400, "not a host name"),
    (request(host=f"{HOST}:1@other.example"), 400, "not a host name"),
    (request(host=f"{HOST}:1"), 403, "another port"),
    (request(host="127.0.0.1"), 403, "named no host"),
    (request(host="[::1]"), 403, "named no host"),
    (b"GET / HTTP/1.0\r\n\r\n", 403, "named no host"),
    (request("/", CHUNKED, body=b"0\r\n\r\n"), 400, "length is ambiguous"),
    (request("/", "Content-Length: 1", body=b"xx"), 400, "length is ambiguous"),
    (request("/", "Content-Length: +1"), 400, "length is ambiguous"),
    (request("/", "Content-Length: 1 1"), 400, "length is ambiguous"),
    (request("/", CHUNKED, CHUNKED), 400, "length is ambiguous"),
    (request("/", "Transfer-Encoding: gzip, chunked"), 400, "length is ambiguous"),
    (request("/", "Transfer-Encoding: identity"), 400, "length is ambiguous"),
    (request("/", CHUNKED).replace(b"1.1", b"1.0"), 400, "length is ambiguous"),
    (request("/", "Transfer-Encoding : chunked"), 400, "Blocked"),
    (request("/", "A: b", " Host: other.example"), 400, "folded"),
    (request("/", "A: b\nHost: other.example"), 400, "CRLF"),
    (request("/", "A: b\rHost: other.example"), 400, "Blocked"),
    (request("/", "A: \0"), 400, "Blocked"),
    (request("/a\tb"), 400, "Blocked"),
    (request("/a#b"), 400, "character"),
    (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "not HTTP/1.1"),
    (b"GET /\r\n\r\n", 400, "not HTTP/1.1"),
    (request("/", "A: " + "b" * 70000), 431, "too long"),
    (request("/", *["A: b"] * 300), 431, "too many"),
], ids=lambda value: repr(value[:70]) if isinstance(value, bytes) else "")
def test_requests_that_reach_no_server(gateway, origin, data, status, why):
    got, text = gateway.box(origin.port, HOST).connect().send(data).refusal()
    assert got == status and why in text
    assert text == f"cgfence: {gateway.denial()['message']}\n"
    assert not origin.was_reached()


def test_both_bodies_stream(ends):
    client, accept = ends
    client.send(request("/", CHUNKED, method="POST") + b"3;note=x\r\none\r\n")
    server = accept()
    assert CHUNKED in server.head() and server.chunk() == b"one"
    server.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk(b"first"))
    assert CHUNKED in client.head() and client.chunk() == b"first"
    client.send(chunk(b"two") + b"0\r\nHost: other.example\r\n\r\n")
    assert server.until(b"\r\n\r\n") == chunk(b"two") + chunk(b"")
    server.send(chunk(b"last") + chunk(b""))
    assert client.chunks() == b"last"


def test_a_broken_chunk_ends_the_request_unfinished(ends):
    client, accept = ends
    client.send(request("/", CHUNKED, method="POST") + chunk(b"one"))
    server = accept()
    server.until(chunk(b"one"))
    assert client.send(b"zz\r\n" + request(host="other.example")).refusal()[0] == 400
    assert server.rest() == b""


def test_the_server_answers_expect(ends):
    client, accept = ends
    head = request("/", "Expect: 100-continue", "Content-Length: 4", method="PUT")
    client.send(head)
    server = accept()
    server.head()
    server.send(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert client.head().startswith("HTTP/1.1 100")
    client.send(b"body" + head)
    assert server.read(4) == b"body"
    server.send(OK).head()
    server.send(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
    assert client.read(len(OK)) == OK
    assert client.refusal() == (413, "")


@pytest.mark.parametrize("method, status", [("HEAD", 200), ("GET", 304), ("GET", 204)])
def test_responses_that_have_no_body(ends, method, status):
    client, accept = ends
    client.send(request(method=method) + request())
    head = b"HTTP/1.1 %d Fine\r\nContent-Length: 9\r\nEmpty: \r\n\r\n" % status
    server = accept()
    server.head()
    server.send(head).head()
    server.send(OK)
    assert client.read(len(head + OK)) == head + OK


def test_a_response_that_ends_with_its_connection(ends):
    client, accept = ends
    client.send(request())
    server = accept()
    server.head()
    server.send(b"HTTP/1.0 200 OK\r\n\r\nall of it").close()
    assert client.refusal() == (200, "all of it")


def test_a_response_that_is_cut_is_not_completed(ends):
    client, accept = ends
    client.send(request())
    server = accept()
    server.head()
    server.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk(b"half")).close()
    client.until(chunk(b"half"))
    if isinstance(client.socket, ssl.SSLSocket):
        with pytest.raises(ssl.SSLError, match="(?i)eof"):
            client.more()
    else:
        assert client.rest() == b""


def test_a_server_that_closed_is_dialled_again(ends):
    client, accept = ends
    for _ in range(2):
        client.send(request())
        server = accept()
        server.head()
        server.send(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok").close()
        assert client.read(len(OK)) == OK


@pytest.mark.parametrize("response, why", [
    (b"", "hung up"),
    (b"nonsense\r\n\r\n", "not well-formed"),
    (b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "ambiguous"),
    (b"HTTP/1.1 200 OK\r\nA: " + b"b" * 66000, "too long"),
    (SWITCHED, "not asked for"),
], ids=lambda value: "" if isinstance(value, bytes) else value)
def test_responses_that_are_refused(gateway, origin, response, why):
    client = gateway.box(origin.port, HOST).connect().send(request())
    server = origin.accept()
    server.head()
    server.send(response).close()
    status, text = client.refusal()
    assert status == 502 and why in text


def test_an_old_client_that_closes_its_half(gateway, origin):
    client = gateway.box(origin.port, HOST).connect().send(request().replace(b"1.1", b"1.0"))
    client.socket.shutdown(socket.SHUT_WR)
    server = origin.accept()
    assert server.rest().startswith(b"GET / HTTP/1.0")
    server.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk(b"a") + chunk(b""))
    assert client.refusal() == (200, "a")


def test_a_websocket(ends):
    client, accept = ends
    client.send(request("/", *WEBSOCKET) + b"early")
    server = accept()
    assert server.head() == request("/", "Connection: Upgrade", "Upgrade: websocket").decode()
    server.send(SWITCHED + b"\x81\2hi")
    assert client.read(len(SWITCHED) + 4) == SWITCHED + b"\x81\2hi"
    data = os.urandom(50000)
    client.send(data).close()
    assert server.read(5 + len(data)) == b"early" + data


@pytest.mark.parametrize("protocol", ["websocket", "h2c"])
def test_an_upgrade_that_did_not_happen_opens_no_tunnel(ends, protocol):
    client, accept = ends
    client.send(request("/", "Connection: Upgrade", f"Upgrade: {protocol}") +
                request(host="other.example"))
    server = accept()
    assert "h2c" not in server.head()
    assert server.send(OK).rest() == b""
    assert client.read(len(OK)) == OK and client.refusal()[0] == 403
