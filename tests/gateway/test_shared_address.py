"""TLS that is not inspected is held to its name, and otherwise left alone."""

import hashlib
import os
import socket
import time

import pytest
from descriptions import CEILING, OWN, PARENT
from peers import ACCESS_DENIED, HOST, hello, server_hello, server_name

OURS, THEIRS = server_name(HOST.encode()), server_name(b"other.example")
ASK_AGAIN = server_hello(hashlib.sha256(b"HelloRetryRequest").digest())
CHANGE_CIPHER = bytes([20, 3, 3, 0, 1, 1])


def tunnel(box, origin, greeting=None, answer=server_hello()):
    greeting = greeting or hello(OURS)
    client = box.connect().send(greeting)
    server = origin.accept()
    assert server.read(len(greeting)) == greeting
    server.send(answer)
    assert client.read(len(answer)) == answer
    return client, server


@pytest.mark.parametrize("options", [["--http2"], ["--tls-max", "1.2"], ["--curves", "P-256"]])
def test_curl_gets_the_server_s_own_certificate(gateway, site, options):
    box = gateway.box(site.https, HOST)
    assert box.curl(f"https://{HOST}/a", *options, trust=site.certificate).stdout == \
        f"{HOST} GET /a\n"
    assert "access denied" in box.curl("https://other.example/", *options).stderr
    assert gateway.denial() == {
        "op": "connect", "target": f"other.example:{site.https}",
        "host": "other.example", "port": site.https, "layer": {"index": 0, "kind": OWN},
        "rule": None, "denies": False, "audited": False, "grantable": True,
        "message": f"Blocked: connecting to other.example:{site.https}, because the policy does "
                   "not allow that host."}


def test_a_large_file_arrives_whole(gateway, site, tmp_path):
    data = os.urandom(20 << 20)
    (site.folder / "files/large").write_bytes(data)
    box = gateway.box(site.https, HOST)
    box.curl(f"https://{HOST}/files/large", "-o", tmp_path / "got", trust=site.certificate)
    assert (tmp_path / "got").read_bytes() == data
    box.await_connections(0)


@pytest.mark.parametrize("record_bytes", [1, 3, 50, 16384])
def test_a_hello_in_pieces(gateway, origin, record_bytes):
    box = gateway.box(origin.port, HOST)
    assert box.connect().trickle(hello(THEIRS, record_bytes=record_bytes)).rest() == ACCESS_DENIED
    assert not origin.was_reached()
    greeting = hello(OURS, record_bytes=record_bytes)
    box.connect().trickle(greeting)
    assert origin.accept().read(len(greeting)) == greeting


@pytest.mark.parametrize("greeting", [
    hello(server_name(b"CODE.Example.")),
    hello((21, bytes(20000)), OURS),
    hello(OURS, (0xfe0d, os.urandom(200))),
], ids=["capitals and a dot", "large", "the ECH decoy that browsers send"])
def test_hellos_that_pass(gateway, origin, greeting):
    tunnel(gateway.box(origin.port, HOST), origin, greeting)


@pytest.mark.parametrize("greeting, why", [
    (hello(), "named no host"),
    (hello(THEIRS, (0xfe0d, os.urandom(200))), "does not allow that host"),
    (hello(OURS, (0xffce, os.urandom(200))), "malformed"),
    (hello(OURS, THEIRS), "malformed"),
    (hello(server_name(HOST.encode(), b"other.example")), "malformed"),
    (hello(server_name(HOST.encode() + b"\0.other.example")), "malformed"),
    (hello(server_name(b"elsewhere.example")), "not given for that name"),
    (hello(OURS, (21, bytes(40000))), "too long"),
    (b"\x16\3\1\0\0" * 10, "malformed"),
    (b"\x16\3\1\0\6\1\0\0\1xx", "malformed"),
], ids=["no name", "ECH", "ESNI", "two extensions", "two names", "NUL", "another address", "huge",
        "empty records", "bytes after the hello"])
def test_hellos_that_are_refused(gateway, origin, greeting, why):
    box = gateway.box(origin.port, HOST, "elsewhere.example")
    assert box.connect().send(greeting).rest() == ACCESS_DENIED
    assert why in gateway.denial()["message"]
    assert not origin.was_reached()


def test_the_second_hello_must_name_the_same_host(gateway, origin):
    box = gateway.box(origin.port, HOST)
    client, server = tunnel(box, origin, answer=ASK_AGAIN)
    again = CHANGE_CIPHER + hello(OURS)
    client.send(again)
    assert server.read(len(again)) == again

    client = box.connect().send(hello(OURS) + hello(THEIRS))
    assert b"other.example" not in origin.accept().send(ASK_AGAIN).rest()
    assert client.rest() == ASK_AGAIN + ACCESS_DENIED


@pytest.mark.parametrize("closer", [0, 1], ids=["client", "server"])
def test_either_side_may_close_its_half(gateway, origin, closer):
    box = gateway.box(origin.port, HOST)
    ends = tunnel(box, origin)
    first, second = ends[closer], ends[1 - closer]
    first.send(b"question").socket.shutdown(socket.SHUT_WR)
    assert second.rest() == b"question"
    second.send(b"answer").close()
    assert first.rest() == b"answer"
    box.await_connections(0)


def test_bytes_stuck_in_one_tunnel_reach_no_other(gateway, origin):
    box = gateway.box(origin.port, HOST)
    client, server = tunnel(box, origin)
    server.socket.settimeout(0.5)
    with pytest.raises(TimeoutError):
        server.send(bytes(200 << 20))
    client.close()
    box.await_connections(0)
    client, server = tunnel(box, origin)
    server.send(b"fresh").close()
    assert client.rest() == b"fresh"


def test_every_layer_must_allow(gateway, origin):
    box = gateway.box(origin.port)
    everything = {"rules": [{"host": "*.example"}]}
    denial = {"host": "other.example", "deny": True, "reason": "It is a drop box."}
    for parent in {"rules": [{"host": HOST}]}, {"rules": [denial], "ceiling": True}:
        box.layers(everything, parent)
        tunnel(box, origin)
        assert box.connect().send(hello(THEIRS)).rest() == ACCESS_DENIED
    unlisted, denied = gateway.denials()
    assert (unlisted["layer"]["kind"], denied["layer"]["kind"]) == (PARENT, CEILING)
    assert denied["message"].endswith("the ceiling denies that host. It is a drop box.")
    assert not denied["grantable"]
    gateway.tell("end", handle=box.upper)
    assert box.connect().send(hello(OURS)).rest() == ACCESS_DENIED


def test_audit_reports_and_relaxes_no_other_layer(gateway, origin):
    box = gateway.box(origin.port, audit=True)
    tunnel(box, origin)
    assert gateway.denial()["message"].startswith("Would block: connecting to code.example")
    box.layers({"rules": [], "audit": True}, {"rules": []})
    assert box.connect().send(hello(OURS)).rest() == ACCESS_DENIED
    assert [denial["audited"] for denial in gateway.denials()] == [True, False]


def test_a_rule_ends_at_its_deadline(gateway, origin):
    box = gateway.box(origin.port, {"host": HOST, "lifetime_ms": 60000})
    tunnel(box, origin)
    box.allow({"host": HOST, "lifetime_ms": 1})
    time.sleep(0.01)
    assert box.connect().send(hello(OURS)).rest() == ACCESS_DENIED


def test_other_protocols_need_an_address_rule(gateway, origin):
    box = gateway.box(origin.port, HOST)
    assert box.connect().send(b"\0\1\2\3").rest() == b""
    assert not origin.was_reached()
    box.allow({"address": True})
    tunnel(box, origin, b"\0\1\2\3", b"\4")
    tunnel(box, origin, hello())


def test_ssh_passes_only_to_a_server_that_speaks_it(gateway, origin):
    box = gateway.box(origin.port, HOST, logins=[HOST])
    client, server = tunnel(box, origin, b"SSH-2.0-client\r\n", b"SSH-2.0-server\r\n")
    client.send(b"keys")
    assert server.read(4) == b"keys"

    client = box.connect().send(b"SSH-2.0-client\r\nHost: other.example\r\n\r\n")
    assert origin.accept().send(b"HTTP/1.1 400 No\r\n\r\n").rest() == b"SSH-2.0-client\r\n"
    assert client.rest() == b""

    box.allow({"host": HOST, "methods": ["GET"]}, logins=[HOST])
    assert box.connect().send(b"SSH-2.0-client\r\n").rest() == b""
    assert not origin.was_reached()


def test_ssh_passes_only_to_a_host_that_each_layer_lists_for_login(gateway, origin):
    parent = gateway.box(origin.port, HOST, logins=["other.example"])
    child = gateway.box(origin.port, HOST, logins=[HOST], number=1, parent=parent)
    for box in (parent, child):
        assert box.connect().send(b"SSH-2.0-client\r\n").rest() == b""
    assert not origin.was_reached()
    parent.allow(HOST, logins=[HOST])
    tunnel(child, origin, b"SSH-2.0-client\r\n", b"SSH-2.0-server\r\n")
    parent.allow(HOST, audit=True)
    tunnel(parent, origin, b"SSH-2.0-client\r\n", b"SSH-2.0-server\r\n")
    assert [(denial["fault"], denial["name"], denial["audited"])
            for denial in gateway.denials()] == [("web-port", HOST, each)
                                                 for each in (False, False, True)]
