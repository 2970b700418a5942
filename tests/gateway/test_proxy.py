"""Behind a company's proxy, names and requests are enforced all the same."""

import base64
import time

import pytest
from harness.web import running
from peers import HOST, PATIENCE, chunk, free_port, is_listening, request

LOGIN = "worker:password"


@pytest.fixture
def proxy(gateway, site, cleanup, tmp_path):
    """Returns its log and the settings that lead to it."""
    port, log = free_port(), tmp_path / "proxy.log"
    (tmp_path / "proxy.conf").write_text(
        f'Port {port}\nListen 127.0.0.1\nTimeout 30\nLogFile "{log}"\nLogLevel Connect\n'
        f"BasicAuth {LOGIN.replace(':', ' ')}\n")
    cleanup.enter_context(running(["tinyproxy", "-d", "-c", tmp_path / "proxy.conf"], log))
    deadline = time.monotonic() + PATIENCE
    while not is_listening(port):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    settings = {"ca_file": str(site.certificate), "proxy_port": port, "proxy_login": LOGIN}
    gateway.configure(**settings)
    return log, settings


def test_tls_inspected_or_not(gateway, site, proxy):
    box = gateway.box(site.https, "localhost")
    assert box.curl("https://localhost/", trust=site.certificate).stdout == "localhost GET /\n"
    box.allow({"host": "localhost", "methods": ["GET"]})
    assert box.curl("https://localhost/").stdout == "localhost GET /\n"
    assert "Blocked" in box.curl("https://localhost/", "-d", "x").stdout
    box.allow(HOST)
    assert "access denied" in box.curl("https://localhost/").stderr
    assert proxy[0].read_text().count(f"CONNECT localhost:{site.https} ") == 2


def test_plain_http_on_a_kept_connection(gateway, site, proxy):
    client = gateway.box(site.http, "localhost").connect()
    for path in "/1", "/2":
        client.send(request(path, host="localhost")).until(f"localhost GET {path}\n".encode())
        assert f"GET http://localhost:{site.http}{path} " in proxy[0].read_text()
    assert client.send(request(host=f"127.0.0.1:{site.http}")).refusal()[0] == 403


def test_a_proxy_that_refuses_or_is_down_is_not_bypassed(gateway, site, proxy):
    box = gateway.box(site.https, {"host": "localhost", "methods": ["GET"]})
    for change, why in [({"proxy_login": ""}, "proxy answered 407"),
                        ({"proxy_port": free_port()}, "proxy cannot be reached")]:
        gateway.configure(**proxy[1] | change)
        assert why in box.curl("https://localhost/bypassed").stdout
    assert "bypassed" not in site.log()


def test_the_proxy_s_password_does_not_come_back(gateway, origin):
    gateway.configure(proxy_port=origin.port, proxy_login=LOGIN)
    client = gateway.box(free_port(), HOST).connect().send(request(method="TRACE"))
    server = origin.accept()
    head, credential = server.head().encode(), base64.b64encode(LOGIN.encode())
    server.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk(head) + chunk(b""))
    client.head()
    assert credential in head
    assert client.chunks() == head.replace(credential, b"*" * len(credential))
