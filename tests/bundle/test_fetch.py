"""cgfence-fetch."""

import socket

import pytest
from harness.fleet import bundle


@pytest.fixture
def fetch(job, publisher):
    publisher.publish(bundle(1))

    def start(**members):
        return job("cgfence-fetch", **{"url": publisher.url, "seconds": 20,
                                       "ca_file": str(publisher.certificate)} | members)
    return start


def test_an_unchanged_bundle_costs_one_request(fetch, publisher):
    first = fetch()
    assert (first["bundle"], first["signature"]) == (bundle(1), publisher.signature.read_text())
    assert fetch(etag=first["etag"]) == {"ok": True, "unchanged": True}
    publisher.publish(bundle(2))
    assert fetch(etag=first["etag"])["bundle"] == bundle(2)
    assert publisher.answers()[:4] == ["200 /bundle.yaml", "200 /bundle.yaml.minisig",
                                       "304 /bundle.yaml", "200 /bundle.yaml"]


def test_an_etag_cannot_add_a_header(fetch):
    assert fetch(etag=f'"x"\r\nRange: bytes=0-1\r\nX: {fetch()["etag"]}')["bundle"] == bundle(1)


def test_a_file_and_a_query(fetch, publisher):
    assert fetch(url=f"file://{publisher.path}")["bundle"] == bundle(1)
    assert fetch(url=f"{publisher.url}?ring=1")["signature"] == publisher.signature.read_text()
    assert "cannot fetch the bundle" in fetch(url=f"file://{publisher.path}.gone")["error"]


def test_the_certificate_must_be_trusted_and_for_that_host(fetch, publisher):
    assert "certificate" in fetch(ca_file=None)["error"]
    assert "certificate" in fetch(url=publisher.url.replace("localhost", "127.0.0.1"))["error"]
    assert not publisher.answers()


def test_redirects_stay_on_https_and_end(fetch, publisher):
    def through(folder):
        return fetch(url=publisher.url.replace("/bundle", f"/{folder}/bundle"))

    assert through("moved")["bundle"] == bundle(1)
    assert '"http"' in through("plain")["error"]
    assert "redirects" in through("loop")["error"]


def test_a_missing_signature_is_named_and_a_password_is_not(fetch, publisher):
    publisher.signature.unlink()
    assert fetch(url=publisher.url.replace("//", "//me:hunter2@"))["error"] == (
        "cannot fetch its signature: the server answers 404")


def test_the_limit_on_size(fetch, publisher):
    publisher.publish("#" * (1 << 20))
    assert len(fetch()["bundle"]) == 1 << 20
    publisher.publish("#" * (1 << 20) + "\n")
    assert "larger than 1048576 bytes" in fetch()["error"]


def test_a_silent_server_is_given_up(fetch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        answer = fetch(url=f"https://127.0.0.1:{silent.getsockname()[1]}/b", seconds=1)
    assert "time" in answer["error"]


def test_the_proxy_of_the_settings_is_used_unless_exempt(fetch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        through = {"proxy": "127.0.0.1", "proxy_port": proxy.getsockname()[1]}
        assert fetch(**through, no_proxy=["localhost"])["ok"]
        assert not fetch(**through, proxy_login="me:a:b", seconds=2)["ok"]
        with proxy.accept()[0] as client:
            request = client.recv(4096)
    assert request.startswith(b"CONNECT localhost:") and b"Basic bWU6YTpi" in request
