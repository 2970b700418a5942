"""The real value goes to its hosts over verified TLS, and never comes back."""

import base64
import json
from urllib.parse import quote

import pytest
from peers import HOST, OK, chunk, request

VALUE, STAND_IN = "Real/value+0123456789", "stand-in-aaaaaaaaaaaa"
BEARER = f"Authorization: Bearer {STAND_IN}"
STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def keeper(gateway, port):
    box = gateway.box(port, "*.example")
    assert box.secrets({"host": HOST, "stand_in": STAND_IN, "value": VALUE}) == 1
    return box


def exchange(gateway, origin, *headers):
    client = keeper(gateway, origin.port).connect_tls().send(request("/", BEARER, *headers))
    server = origin.accept_tls()
    return client, server, server.head()


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_an_echoing_server(gateway, site):
    box = keeper(gateway, site.https)
    echo = box.curl(f"https://{HOST}/echo/bearer", "--compressed", "-H", BEARER)
    assert echo.stdout == f"you sent Bearer {STAND_IN}\n"
    for user in "a", "ab", "abc":
        echo = box.curl(f"https://{HOST}/echo/basic", "-u", f"{user}:{STAND_IN}")
        assert echo.stdout == f"you sent {basic(f'{user}:{STAND_IN}')}\n"
    box.await_connections(0)
    assert f"/echo/bearer Bearer {VALUE}" in site.log()
    assert f"/echo/basic {basic(f'ab:{VALUE}')}" in site.log()


def test_nowhere_else(gateway, site):
    box = keeper(gateway, site.https)
    box.allow(HOST, {"host": "other.example", "methods": ["GET"]})
    box.curl("https://other.example/other-host", "-H", BEARER)
    stranger = gateway.box(site.https, {"host": HOST, "methods": ["GET"]}, number=1)
    stranger.curl(f"https://{HOST}/other-sandbox", "-H", BEARER)
    keeper(gateway, site.http).curl(f"http://{HOST}/no-tls", "-H", BEARER)
    for path in "other-host", "other-sandbox", "no-tls":
        assert f"/{path} Bearer {STAND_IN}" in site.log()


def test_a_secret_allows_no_host(gateway, site):
    box = keeper(gateway, site.https)
    box.allow("other.example")
    assert "access denied" in box.curl(f"https://{HOST}/").stderr


def test_only_in_headers(gateway, origin):
    client = keeper(gateway, origin.port).connect_tls()
    client.send(request(f"/{STAND_IN}", f"X-Key: a{STAND_IN},{STAND_IN}", method="POST",
                        body=STAND_IN.encode()))
    server = origin.accept_tls()
    head = server.head()
    assert head.startswith(f"POST /{STAND_IN} ") and f"X-Key: a{VALUE},{VALUE}\r\n" in head
    assert server.read(len(STAND_IN)) == STAND_IN.encode()


def test_an_echo_in_the_head(gateway, origin):
    client, server, _ = exchange(gateway, origin)
    head = "HTTP/1.1 302 {0}\r\nLocation: /?{0}\r\nContent-Length: 0\r\n\r\n"
    server.send(head.format(VALUE).encode())
    assert client.head() == head.format(STAND_IN)


def test_an_echo_in_pieces_and_in_other_forms(gateway, origin):
    forms = [VALUE.lower(), VALUE.upper(), quote(VALUE, safe=""), VALUE.replace("/", "\\/"),
             base64.b64encode(VALUE.encode()).decode()]
    client, server, _ = exchange(gateway, origin)
    server.send(STREAM).trickle(b"".join(chunk(bytes([byte])) for byte in VALUE.encode()))
    server.send(chunk(" ".join(["", *forms]).encode()) + chunk(b""))
    client.head()
    assert client.chunks().decode().split() == [STAND_IN, *("*" * len(form) for form in forms)]


@pytest.mark.parametrize("value, distance", [("Real", 1), ("Bearer, then: Real/val", 0), ("al", 0)],
                         ids=["a shorter one", "a child's longer one", "a child's guess"])
def test_one_secret_does_not_uncover_another(gateway, origin, value, distance):
    box = gateway.box(origin.port, HOST)
    box.secrets({"host": HOST, "stand_in": "value", "value": value, "distance": distance},
                {"host": HOST, "stand_in": STAND_IN, "value": VALUE, "distance": 1})
    client = box.connect_tls().send(request("/", BEARER))
    server = origin.accept_tls()
    assert VALUE in server.head()
    echo = f"Bearer, then: {VALUE}".encode()
    server.send(STREAM).trickle(b"".join(chunk(bytes([byte])) for byte in echo) + chunk(b""))
    client.head()
    assert client.chunks().decode() == f"Bearer, then: {STAND_IN}"


def test_events_are_not_delayed(gateway, origin):
    client, server, _ = exchange(gateway, origin)
    server.send(STREAM + chunk(b"data: Real\n\n"))
    client.head()
    assert client.chunk() == b"data: Real\n\n"


def test_a_compressed_response_is_refused(gateway, origin):
    client, server, head = exchange(gateway, origin, "Accept-Encoding: gzip")
    assert "gzip" not in head
    server.send(OK.replace(b"OK", b"OK\r\nContent-Encoding: gzip"))
    status, text = client.refusal()
    assert status == 502 and "compressed" in text
    assert VALUE not in json.dumps(gateway.denials())


def test_an_echo_across_websocket_frames(gateway, origin):
    client, server, head = exchange(gateway, origin, "Connection: Upgrade", "Upgrade: websocket",
                                    "Sec-WebSocket-Extensions: permessage-deflate")
    assert VALUE in head and "deflate" not in head
    server.send(b"HTTP/1.1 101 Yes\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
    client.head()
    real, shown = VALUE.encode(), STAND_IN.encode()
    server.trickle(b"\1\5" + real[:5] + b"\x89\x15" + real + b"\x80\x10" + real[5:] + b"\x81\0")
    assert client.read(48) == b"\x89\x15" + shown + b"\x81\x15" + shown + b"\x81\0"
    client.send(b"reply")
    assert server.read(5) == b"reply"


@pytest.mark.parametrize("value", ["", "a\r\nHost: other.example"])
def test_a_value_must_fit_a_header(gateway, origin, value):
    box = keeper(gateway, origin.port)
    assert box.secrets({"host": HOST, "stand_in": STAND_IN, "value": value}) == 0
