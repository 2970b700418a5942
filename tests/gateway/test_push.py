"""`push`, with real git against git's HTTP back end, and with bodies made by hand."""

import gzip
import os
import subprocess

import pytest
from peers import HOST, PATIENCE, chunk, request

RULE = {"host": HOST, "push": ["refs/heads/agent/*"]}
SERVICE = "/app.git/git-receive-pack"
WHY = "because the policy allows pushes only to refs/heads/agent/*."


class Checkout:
    def __init__(self, box, site, folder):
        self.box, self.site, self.folder = box, site, folder / "checkout"
        self.repository = f"{folder.name}/app.git"
        self.url = f"https://{HOST}:{site.https}/{self.repository}"
        site.make_repository(self.repository)
        self.folder.mkdir()
        self.git("init", "-b", "main")
        self.commit(b"first")

    def git(self, *arguments, check=True):
        return subprocess.run(
            ["git", "-c", f"http.curloptResolve={HOST}:{self.box.port}:{self.box.address}",
             "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments],
            env={"PATH": os.environ["PATH"], "GIT_SSL_CAINFO": self.box.authority,
                 "GIT_CONFIG_NOSYSTEM": "1"},
            cwd=self.folder, check=check, capture_output=True, text=True, timeout=PATIENCE)

    def commit(self, data):
        (self.folder / "file").write_bytes(data)
        self.git("add", "file")
        self.git("commit", "-m", "Change")

    def push(self, *arguments):
        self.git("push", self.url, *arguments)

    def refusal(self, *arguments):
        before = self.refs()
        result = self.git("push", self.url, *arguments, check=False)
        assert result.returncode == 1 and self.refs() == before, result.stderr
        return result.stderr

    def refs(self):
        return self.site.refs(self.repository)


@pytest.fixture
def checkout(gateway, site, tmp_path):
    return Checkout(gateway.box(site.https, RULE), site, tmp_path)


@pytest.mark.parametrize("size", [10, 3 << 20], ids=["small", "chunked after a probe"])
def test_git_shows_the_reason(checkout, size):
    checkout.commit(os.urandom(size))
    assert ("! [remote rejected] main -> main (cgfence: Blocked: pushing refs/heads/main to "
            f"{HOST}, {WHY})") in checkout.refusal("main")
    checkout.push("main:agent/fix/one")
    assert checkout.refs() == ["refs/heads/agent/fix/one"]


def test_one_blocked_ref_stops_them_all(checkout):
    errors = checkout.refusal(*(f"main:agent/{number}" for number in range(100)),
                              "main:refs/tags/v1")
    assert "pushing refs/tags/v1" in errors and errors.count("another ref was blocked") == 100


def test_deleting(checkout):
    checkout.box.allow({"host": HOST, "methods": ["GET", "POST"]})
    checkout.push("main:stable", "main:agent/one")
    checkout.box.allow(RULE)
    assert WHY in checkout.refusal(":stable")
    checkout.push(":agent/one")
    assert checkout.refs() == ["refs/heads/stable"]


def test_from_a_shallow_clone(checkout):
    checkout.commit(b"second")
    checkout.push("main:agent/one")
    checkout.git("clone", "--depth=1", "-b", "agent/one", checkout.url, "shallow")
    checkout.folder /= "shallow"
    checkout.commit(b"third")
    assert WHY in checkout.refusal("HEAD:refs/heads/main")
    checkout.push("HEAD:agent/one")


def test_a_signed_push(checkout, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", tmp_path / "key"],
                   check=True)
    checkout.site.git(checkout.repository, "config", "receive.certNonceSeed", "seed")
    checkout.git("config", "gpg.format", "ssh")
    checkout.git("config", "user.signingKey", tmp_path / "key")
    assert WHY in checkout.refusal("--signed", "main")
    checkout.push("--signed", "main:agent/one")
    assert checkout.refs() == ["refs/heads/agent/one"]


def test_rules_add_up_and_an_empty_list_allows_none(checkout):
    checkout.box.allow({"host": HOST, "push": []})
    assert "allows no push there" in checkout.refusal("main:agent/one")
    checkout.git("ls-remote", checkout.url)
    checkout.box.allow(RULE, {"host": HOST, "push": ["refs/tags/v1"]},
                       {"host": HOST, "methods": ["GET"]})
    checkout.push("main:agent/one", "main:refs/tags/v1")
    assert "refs/heads/agent/*, refs/tags/v1" in checkout.refusal("main")


def test_a_ref_can_be_left_out(checkout):
    checkout.box.allow({"host": HOST, "push": ["refs/heads/*", "!refs/heads/main"]})
    checkout.push("main:main-fix")
    assert "allows pushes to refs/heads/*, but not to refs/heads/main" in checkout.refusal("main")
    assert "but not" in checkout.refusal("main:Main")


def test_git_shows_a_refused_path(checkout):
    checkout.box.allow({"host": HOST, "paths": ["/acme/**"]})
    errors = checkout.git("ls-remote", checkout.url, check=False).stderr
    assert "remote: cgfence: Blocked: GET" in errors


def commands(*refs):
    lines = (f"{'0' * 40} {'1' * 40} {ref}".encode() for ref in refs)
    return b"".join(b"%04x%s" % (len(line) + 4, line) for line in lines) + b"0000"


def test_a_compressed_list_in_small_chunks(gateway, origin):
    def push(ref):
        body = gzip.compress(commands(ref) + b"PACK")
        headers = "Content-Encoding: gzip", "Expect: 100-continue", "Transfer-Encoding: chunked"
        client = box.connect().send(request(SERVICE, *headers, method="POST"))
        assert client.head().startswith("HTTP/1.1 100")
        return body, client.trickle(b"".join(chunk(bytes([byte])) for byte in body) + chunk(b""))

    box = gateway.box(origin.port, RULE)
    status, text = push("refs/heads/main")[1].refusal()
    assert status == 403 and WHY in text and not origin.was_reached()
    body, _ = push("refs/heads/agent/one")
    server = origin.accept()
    assert "Expect" not in server.head() and server.chunks() == body


MAIN = commands("refs/heads/main")


@pytest.mark.parametrize("target, headers, body, why", [
    ("/app.git/git-receive-%70ack/", [], MAIN, WHY),
    ("/app.git/x?service=git-receive-pack", [], MAIN, WHY),
    ("/app.git/x", ["Content-Type: application/x-git-receive-pack-request"], MAIN, WHY),
    (SERVICE, [], commands("refs/heads/agent/../main"), "cannot be read"),
    (SERVICE, [], commands("refs/heads/agent/one")[:-4], "cannot be read"),
    (SERVICE, ["Content-Encoding: br"], MAIN, "not gzip"),
    (SERVICE, ["Content-Encoding: gzip"],
     gzip.compress(commands(*["refs/heads/agent/one"] * 100000)), "too many refs"),
], ids=["escaped", "query", "type", "dots", "cut short", "brotli", "huge"])
def test_pushes_in_other_shapes(gateway, origin, target, headers, body, why):
    client = gateway.box(origin.port, RULE).connect()
    status, text = client.send(request(target, *headers, method="POST", body=body)).refusal()
    assert status == 403 and why in text and not origin.was_reached()


def test_a_ref_cannot_be_put_but_a_large_file_can(gateway, origin):
    box = gateway.box(origin.port, RULE)
    put = request("/app.git/refs/heads/main", method="PUT", body=b"1")
    assert "could move any ref" in box.connect().send(put).refusal()[1]
    box.connect().send(request("/app.git/info/lfs/objects/1", method="PUT", body=b"1"))
    assert origin.was_reached()


def test_unfinished_pushes_are_few(gateway, origin):
    box = gateway.box(origin.port, RULE)
    head = request(SERVICE, "Content-Length: 99", "Expect: 100-continue", method="POST")
    statuses = [box.connect().send(head).head().split()[1] for _ in range(17)]
    assert statuses == ["100"] * 16 + ["503"]
