"""`methods` and `paths`, and the TLS that is ended for them."""

import os
import ssl

import pytest
from peers import HOST, OK, free_port, request

READ_ACME = {"host": HOST, "methods": ["GET", "HEAD"], "paths": ["/acme/**"]}


def test_a_refusal_says_what_and_why(gateway, site):
    box = gateway.box(site.https, READ_ACME, {"host": HOST, "paths": ["/upload/*"]})
    url = f"https://{HOST}:{site.https}"
    assert box.curl(f"https://{HOST}/acme/a?q").stdout == f"{HOST} GET /acme/a?q\n"
    assert box.curl(f"https://{HOST}/upload/a", "-d", "x").stdout == f"{HOST} POST /upload/a\n"
    assert box.curl(f"https://{HOST}/acme/a?key=k", "-d", "x", "-w", "%{http_code}").stdout == (
        f"cgfence: Blocked: POST {url}/acme/a, because the policy allows only these methods "
        "there: GET, HEAD.\n403")
    assert box.curl(f"https://{HOST}/acmes").stdout == (
        f"cgfence: Blocked: GET {url}/acmes, because the policy allows only these paths on that "
        "host: /acme/**, /upload/*.\n")
    assert [(denial["op"], denial["target"], denial["rule"]) for denial in gateway.denials()] == [
        ("http", f"POST {url}/acme/a", HOST), ("http", f"GET {url}/acmes", HOST)]
    assert "/acmes" not in site.log()


def test_only_limited_hosts_are_inspected(gateway, site):
    box = gateway.box(site.https, READ_ACME, "other.example")
    assert box.curl("https://other.example/", trust=site.certificate).returncode == 0
    assert box.curl(f"https://{HOST}/acme", trust=site.certificate).returncode == 60
    box.await_connections(0)
    assert "does not trust the sandbox's certificates" in gateway.denial()["message"]
    box.allow(READ_ACME, HOST)
    assert box.curl(f"https://{HOST}/", trust=site.certificate).returncode == 0


def test_the_server_gets_the_path_that_was_judged(gateway, site):
    box = gateway.box(site.https, READ_ACME)
    assert box.curl(f"https://{HOST}//x/%2e./acme/./%61//?../").stdout == \
        f"{HOST} GET /acme/%61/?../\n"
    assert "Blocked" in box.curl(f"https://{HOST}/acme/../x").stdout
    assert "in different ways" in box.curl(f"https://{HOST}/acme/..%2fx").stdout


@pytest.mark.parametrize("header", ["X-HTTP-Method-Override: DELETE", "x_original_url: /x"])
def test_headers_that_change_the_request(gateway, site, header):
    box = gateway.box(site.http, READ_ACME, "other.example")
    assert "could change this one" in box.curl(f"http://{HOST}/acme", "-H", header).stdout
    assert box.curl("http://other.example/", "-H", header).stdout == "other.example GET /\n"


def test_host_must_be_the_name_in_tls(gateway, origin):
    box = gateway.box(origin.port, READ_ACME, "other.example")
    status, text = box.connect_tls().send(request("/acme", host="other.example")).refusal()
    assert status == 403 and "not the name that TLS was opened for" in text
    assert not origin.was_reached()


def test_the_server_is_verified(gateway, site):
    box = gateway.box(site.https, {"host": "*.example", "methods": ["GET"]})
    assert box.curl("https://other.example/").stdout == "other.example GET /\n"
    assert "not trusted (hostname mismatch)" in box.curl("https://third.example/").stdout
    assert "No such file" in gateway.tell("settings", ca_file=str(site.folder / "missing"))
    assert box.curl("https://other.example/").stdout == "other.example GET /\n"
    gateway.configure()
    assert "not trusted (self-signed" in box.curl("https://other.example/unverified").stdout
    assert "unverified" not in site.log()


def test_servers_that_cannot_be_used(gateway, site):
    for port, why in (free_port(), "Connection refused"), (site.http, "TLS with the server failed"):
        status, text = gateway.box(port, READ_ACME).connect_tls().send(request("/acme")).refusal()
        assert status == 502 and why in text


def test_an_authority_is_one_sandbox_s_and_outlasts_a_restart(gateway, site):
    box = gateway.box(site.https, READ_ACME)
    before = box.authority.rename(gateway.folder / "before.pem")
    assert "PRIVATE" not in before.read_text()
    box = gateway.box(site.https, READ_ACME)
    assert box.curl(f"https://{HOST}/acme", trust=before).returncode == 0
    other = gateway.box(site.https, READ_ACME, number=1)
    other.authority = before
    with pytest.raises(ssl.SSLCertVerificationError):
        other.connect_tls()


def test_many_names_and_a_long_one(gateway, origin):
    box = gateway.box(origin.port, {"host": "*.example", "methods": ["GET"]})
    for name in [f"{'a' * 60}.{number % 18}.example" for number in range(20)]:
        assert box.connect_tls(name).socket.getpeercert()["subjectAltName"] == (("DNS", name),)


def test_large_bodies_both_ways(gateway, site, tmp_path):
    data = os.urandom(8 << 20)
    (tmp_path / "sent").write_bytes(data)
    box = gateway.box(site.https, {"host": HOST, "paths": ["/files/*"]})
    for number, options in enumerate([[], ["-H", "Transfer-Encoding: chunked"]]):
        url = f"https://{HOST}/files/up-{number}"
        assert box.curl(url, "-fT", tmp_path / "sent", *options).returncode == 0
        box.curl(url, "-o", tmp_path / "got", *["--compressed"] * number)
        assert (tmp_path / "got").read_bytes() == data
    assert "Blocked: PUT" in box.curl(f"https://{HOST}/x", "-T", tmp_path / "sent", "-H",
                                      "Expect:").stdout


def test_a_kept_connection_follows_the_policy(gateway, origin):
    box = gateway.box(origin.port, READ_ACME)
    client = box.connect_tls().send(request("/acme"))
    origin.accept_tls().send(OK)
    assert client.read(len(OK)) == OK
    box.layers({"rules": [READ_ACME]}, {"rules": [{"host": HOST, "paths": ["/acme/open"]}]})
    assert "a parent sandbox allows only these" in client.send(request("/acme")).refusal()[1]


def test_a_private_address_counts_only_rules_that_say_so(gateway, site):
    box = gateway.box(site.http, "*.example")
    assert "its address is private" in box.curl("http://private.example/").stdout
    box.allow("*.example", {"host": "private.example", "private": True, "methods": ["GET"]})
    assert box.curl("http://private.example/").stdout == "private.example GET /\n"
    assert "only these methods" in box.curl("http://private.example/", "-d", "x").stdout


def test_audit_lets_the_request_through(gateway, site):
    box = gateway.box(site.https, READ_ACME, audit=True)
    assert box.curl(f"https://{HOST}/x").stdout == f"{HOST} GET /x\n"
    assert gateway.denial()["message"].startswith("Would block: GET https://")
