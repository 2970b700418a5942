"""HTTP/2 on inspected hosts: each stream is judged, masked and bounded like a request."""

import os
import re
import subprocess
import time

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from peers import HOST, OK, PATIENCE, chunk, free_port, is_listening
from streams import accept, dial

OPEN = {"host": HOST, "paths": ["/**"]}
VALUE, STAND_IN = "Real/value+0123456789", "stand-in-aaaaaaaaaaaa"
BEARER = ("authorization", f"Bearer {STAND_IN}")
GRPC = ("content-type", "application/grpc")


@pytest.fixture
def box(gateway, origin):
    return gateway.box(origin.port, OPEN)


@pytest.fixture
def keeper(box):
    box.secrets({"host": HOST, "stand_in": STAND_IN, "value": VALUE})
    return box


@pytest.mark.parametrize("flag, version", [("--http2", "2"), ("--http1.1", "1.1")])
def test_curl_and_nginx(gateway, site, tmp_path, flag, version):
    box = gateway.box(site.https, {"host": HOST, "methods": ["GET", "HEAD", "PUT"]})
    data, url = os.urandom(12 << 20), f"https://{HOST}/files/{version}"
    (tmp_path / "up").write_bytes(data)
    shown = (flag, "-w", "%{http_version} %{http_code}")
    assert box.curl(url, *shown, "-T", tmp_path / "up").stdout == f"{version} 201"
    assert box.curl(url, *shown, "-o", tmp_path / "down").stdout == f"{version} 200"
    assert (tmp_path / "down").read_bytes() == data
    assert f"content-length: {len(data)}" in box.curl(url, flag, "-I").stdout.lower()
    refused = box.curl(url, *shown, "--data-binary", f"@{tmp_path}/up")
    assert refused.stdout.endswith(f"GET, HEAD, PUT.\n{version} 403"), refused.stderr


def test_nghttp_and_nghttpd(gateway, site, cleanup, tmp_path):
    port = free_port()
    (tmp_path / "page").write_text("text")
    server = cleanup.enter_context(subprocess.Popen(
        ["/usr/sbin/nghttpd", "-a", "127.0.0.1", "-d", tmp_path, "--trailer", "sum: 7",
         "-p/page=/page", str(port), site.folder / "site.key", site.certificate]))
    cleanup.callback(server.kill)
    deadline = time.monotonic() + PATIENCE
    while not is_listening(port):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    box = gateway.box(port, {"host": HOST, "paths": ["/page"]})
    output = subprocess.run(
        ["nghttp", "-nv", "-m", "300", "-H", f":authority: {HOST}:{port}",
         *(f"https://{box.address}:{port}/{path}" for path in ("page", "other"))],
        capture_output=True, text=True, timeout=PATIENCE).stdout
    statuses = re.findall(r":status: (\d+)", output)
    assert sorted(statuses) == ["200"] * 300 + ["403"] * 300
    assert output.count(") sum: 7") == 300 and "PUSH_PROMISE" not in output
    assert len(gateway.denials()) == 300


def test_streams_share_a_server_and_each_meets_the_policy_of_its_moment(box, origin):
    client = dial(box)
    client.request("/a/../slow")
    client.request("/quick", ("cookie", "a=1"), ("cookie", "b=2"), ("host", HOST), method="QUERY")
    server = accept(origin)
    assert server.whole(1).heads[0][":path"] == "/slow"
    assert server.whole(3).heads == [{":method": "QUERY", ":scheme": "https", ":authority": HOST,
                                      ":path": "/quick", "cookie": "a=1; b=2"}]
    server.answer(3, b"quick", ("content-length", "5"))
    assert client.whole(3).body == b"quick" and client.streams[3].heads[0]["content-length"] == "5"
    box.allow({"host": HOST, "paths": ["/slow"]})
    assert client.whole(client.request("/quick")).status == 403
    server.answer(1, b"slow")
    assert client.whole(1).body == b"slow" and not origin.was_reached()
    box.await_connections(0, "streams")


@pytest.mark.parametrize("host, headers, status, why", [
    ("other.example", [], 403, "not the name that TLS was opened for"),
    (f"{HOST}:1", [], 403, "another port"),
    (HOST, [("host", "other.example")], 400, "more than one Host"),
    (HOST, [("x-http-method-override", "PUT")], 403, "could change this one"),
    (HOST, [("a", "b" * 3000)] * 1000, 431, "too long"),
    (HOST, [("cookie", "b" * 3000)] * 1000, 431, "too long"),
    (HOST, [("a", "b")] * 300, 431, "too many"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_requests_that_reach_no_server(gateway, box, origin, host, headers, status, why):
    client = dial(box)
    answer = client.whole(client.request("/", *headers, host=host))
    assert answer.status == status and why in answer.body.decode()
    assert why in gateway.denial()["message"] and not origin.was_reached()
    client.request()
    assert accept(origin).whole(1).ended


@pytest.mark.parametrize("path, header", [
    ("/", ("a", "b\r\nHost: other.example")), ("/", ("a: b\r\nc", "d")),
    ("/ HTTP/1.1\r\nA: b", ("a", "b")), ("/", ("transfer-encoding", "chunked")),
    ("/", ("content-length", "5")), ("/", ("upgrade", "websocket")),
])
def test_malformed_streams_are_reset(gateway, box, origin, path, header):
    client = dial(box)
    client.h2.send_headers(1, [(":method", "GET"), (":scheme", "https"), (":authority", HOST),
                               (":path", path), header], end_stream=True)
    client.flush()
    client.until(lambda: client.goaway or client.streams[1].reset == ErrorCodes.PROTOCOL_ERROR)
    assert "not well-formed HTTP/2" in gateway.denial()["message"] and not origin.was_reached()


def test_connect_is_refused(box):
    client = dial(box)
    client.head(1, (":method", "CONNECT"), (":authority", "other.example:443"))
    assert b"CONNECT would lead on" in client.whole(1).body


def test_trailers_come_back_masked_and_do_not_go_out(keeper, origin):
    client = dial(keeper)
    client.request("/", BEARER, ("te", "trailers"), method="POST", end=False)
    client.data(1, b"question")
    client.head(1, ("x-http-method-override", "DELETE"), end=True)
    server = accept(origin)
    head, = server.whole(1).heads
    assert head["authorization"] == f"Bearer {VALUE}" and head["te"] == "trailers"
    server.head(1, (":status", "103"), ("link", VALUE))
    server.head(1, (":status", "200"), ("echo", VALUE))
    for byte in VALUE.encode():
        server.data(1, bytes([byte]))
    server.head(1, ("late", VALUE), end=True)
    answer = client.whole(1)
    assert answer.heads == [{":status": "103", "link": STAND_IN},
                            {":status": "200", "echo": STAND_IN}, {"late": STAND_IN}]
    assert answer.body == STAND_IN.encode()


def test_a_compressed_grpc_message_is_refused_after_a_secret(gateway, keeper, origin):
    client = dial(keeper)
    client.request("/", BEARER, GRPC, ("grpc-accept-encoding", "gzip"))
    server = accept(origin)
    assert server.whole(1).heads[0]["grpc-accept-encoding"] == "identity"
    server.head(1, (":status", "200"), GRPC)
    server.data(1, b"\0\0\0\0\2ok")
    client.until(lambda: client.streams[1].body)
    server.data(1, b"\1\0\0\0\2gz")
    assert client.whole(1).reset and client.streams[1].body == b"\0\0\0\0\2ok"
    assert "compressed" in gateway.denial()["message"]


def test_resets_pass_both_ways(box, origin):
    client = dial(box)
    for _ in range(4):
        client.request()
    server = accept(origin)
    server.whole(7)
    client.reset(1, ErrorCodes.CANCEL)
    server.until(lambda: server.streams[1].reset == ErrorCodes.CANCEL)
    server.reset(3, ErrorCodes.REFUSED_STREAM)
    assert client.whole(3).reset == ErrorCodes.REFUSED_STREAM
    server.head(5, (":status", "200"), ("content-length", "4"))
    server.data(5, b"half")
    server.reset(5, ErrorCodes.ENHANCE_YOUR_CALM)
    assert client.whole(5).reset == ErrorCodes.ENHANCE_YOUR_CALM and not client.streams[5].ended
    server.peer.socket.close()
    assert client.whole(7).status == 502


def test_a_server_that_is_full_or_leaving_gets_a_second_connection(box, origin):
    client = dial(box)
    client.request("/1")
    client.request("/2")
    first = accept(origin, {SettingCodes.MAX_CONCURRENT_STREAMS: 1})
    second = accept(origin)
    assert second.whole(1).heads[0][":path"] == "/2"
    second.h2.close_connection(last_stream_id=0)
    second.flush()
    assert client.whole(3).reset == ErrorCodes.REFUSED_STREAM
    client.request("/2")
    assert accept(origin).whole(1).heads[0][":path"] == "/2"
    first.whole(1)
    first.answer(1)
    assert client.whole(1).body == b"ok"


def test_a_server_of_http_1(box, origin):
    client = dial(box)
    client.request("/1", method="POST", end=False)
    client.data(1, b"one")
    first = origin.accept_tls()
    assert first.head() == f"POST /1 HTTP/1.1\r\nHost: {HOST}\r\nTransfer-Encoding: chunked\r\n\r\n"
    client.request("/2")
    second = origin.accept_tls()
    second.head()
    second.send(b"HTTP/1.0 200 OK\r\nKeep-Alive: 5\r\n\r\nall of it").close()
    assert client.whole(3).body == b"all of it" and client.streams[3].ended
    client.data(1, b"", end=True)
    assert first.chunks() == b"one"
    first.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk(b"a") +
               b"0\r\nSum: 7\r\n\r\n")
    assert client.whole(1).heads == [{":status": "200"}, {"sum": "7"}]
    client.request("/3")
    assert first.head().startswith("GET /3 ")
    first.send(OK)
    assert client.whole(5).body == b"ok" and not origin.was_reached()


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_only_what_is_safe_to_repeat_is_called_refused(box, origin, method):
    client = dial(box)
    client.request()
    server = origin.accept_tls()
    server.head()
    server.send(OK)
    client.whole(1)
    client.request(method=method)
    server.head()
    server.close()
    answer = client.whole(3)
    assert answer.reset == ErrorCodes.REFUSED_STREAM if method == "GET" else answer.status == 502


def test_a_response_that_is_cut_is_not_completed(box, origin):
    client = dial(box)
    client.request()
    server = origin.accept_tls()
    server.head()
    server.send(b"HTTP/1.1 200 OK\r\n\r\nhalf").socket.close()
    answer = client.whole(1)
    assert (answer.body, answer.ended, answer.reset) == (b"half", False, ErrorCodes.INTERNAL_ERROR)


def test_a_stream_that_is_not_read_holds_up_only_its_sender(box, origin):
    client = dial(box)
    client.stuck.add(client.request(method="POST", end=False))
    server = accept(origin)
    server.stuck.add(1)
    server.headed(1)
    server.head(1, (":status", "200"))
    assert client.flood(1) < 512 << 10
    sent = server.flood(1)
    assert 4 << 20 <= sent < 5 << 20
    client.request()
    server.whole(3)
    server.answer(3)
    assert client.whole(3).body == b"ok"
    client.h2.increment_flow_control_window(sent, 1)
    client.flush()
    client.until(lambda: len(client.streams[1].body) == sent)


def test_interim_responses_do_not_pile_up(box, origin):
    client = dial(box)
    client.request()
    server = origin.accept_tls()
    server.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for number in range(700):
            server.send(b"HTTP/1.1 103 Hint\r\nLink: %d%s\r\n\r\n" % (number, b"<" * 60000))


def test_only_some_streams_get_a_wide_window(box, origin):
    client = dial(box)
    numbers = [client.request() for _ in range(20)]
    server = accept(origin)
    for number in numbers:
        server.whole(number)
        server.head(number, (":status", "200"))
        for _ in range(5):
            server.data(number, bytes(16000))
        client.until(lambda: len(client.streams[number].body) == 80000)
    while server.listen(0.3):
        pass
    assert sum(server.h2.local_flow_control_window(each) > 128 << 10 for each in numbers) == 16


def test_a_sandbox_has_a_share_of_the_streams(gateway, box, origin, site):
    gateway.configure(sandbox_streams=3, ca_file=str(site.certificate))
    first, second = dial(box), dial(box)
    for _ in range(3):
        first.request()
    box.await_connections(3, "streams")
    assert second.whole(second.request()).reset == ErrorCodes.REFUSED_STREAM
    assert "too many HTTP/2 streams are open: the limit is 3" in gateway.denial()["message"]
    stranger = dial(gateway.box(site.https, OPEN, number=1))
    assert stranger.whole(stranger.request()).status == 200
    first.reset(1, ErrorCodes.CANCEL)
    box.await_connections(2, "streams")
    assert second.whole(second.request(host="other.example")).status == 403
    first.peer.socket.close()
    box.await_connections(0, "streams")


def test_a_server_may_think_for_longer_than_a_handshake(gateway, box, origin, site):
    client = dial(box)
    gateway.configure(handshake_ms=1000, ca_file=str(site.certificate))
    client.request()
    server = accept(origin)
    server.whole(1)
    time.sleep(2.5)
    server.answer(1)
    assert client.whole(1).body == b"ok"


def test_draining_finishes_the_streams_under_way(gateway, box, origin):
    client = dial(box)
    client.request()
    server = accept(origin)
    server.whole(1)
    gateway.tell("drain")
    client.until(lambda: client.goaway)
    assert client.goaway.last_stream_id == 1
    server.answer(1, b"the end")
    # The h2 module takes no frame after a GOAWAY.
    assert b"the end" in client.peer.rest()
    client.peer.socket.close()
    assert gateway.process.wait(PATIENCE) == 0


def test_a_client_of_http_1_keeps_it_all_the_way(box, origin):
    origin.context.set_alpn_protocols(["h2", "http/1.1"])
    box.connect_tls(protocols=["http/1.1"]).send(b"GET / HTTP/1.1\r\nHost: code.example\r\n\r\n")
    assert origin.accept_tls().socket.selected_alpn_protocol() == "http/1.1"
