"""What OpenSSH's own clients never send."""

import base64
import socket
import struct

import pytest
from conftest import PATIENCE, login, public, rule, run
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

HOST, SESSION = "git.example.org", bytes(range(32))
FAILURE, SUCCESS, SIGNED = 5, 6, 14


def strings(*items):
    return b"".join(struct.pack(">I", len(item)) + item for item in items)


def blob(key):
    return base64.b64decode(public(key).split()[1])


def bind(key, signed_by=None, session=SESSION, forwarding=False):
    signature = load_ssh_private_key((signed_by or key).read_bytes(), None).sign(session)
    return b"\x1b" + strings(b"session-bind@openssh.com", blob(key), session,
                             strings(b"ssh-ed25519", signature)) + bytes([forwarding])


def sign(key, data):
    return b"\x0d" + strings(blob(key), data) + bytes(4)


def log_in(key, session=SESSION, host=None, service=b"ssh-connection", more=b""):
    method = b"publickey-hostbound-v00@openssh.com" if host else b"publickey"
    return sign(key, strings(session) + b"\x32" + strings(b"git", service, method) + b"\1" +
                strings(b"ssh-ed25519", blob(key), *([blob(host)] if host else [])) + more)


@pytest.fixture
def talk(signer, keys):
    """talk(*messages) sends them on one connection, and returns the types of the replies."""
    signer.known_hosts.write_text(f"{HOST} {public(keys.ed25519_a)}\n")
    signer.allow(login(HOST), rule("ssh.sign", "git"))

    def start(*messages):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(PATIENCE)
            client.connect(str(signer.path))
            client.sendall(strings(*messages))
            client.shutdown(socket.SHUT_WR)
            with client.makefile("rb") as replies:
                return [replies.read(struct.unpack(">I", head)[0])[0]
                        for head in iter(lambda: replies.read(4), b"")]
    return start


def test_a_login_needs_the_hosts_signature_of_its_session(talk, signer, keys):
    user, host, other = keys.ed25519_user, keys.ed25519_a, keys.ed25519_b
    assert talk(bind(host), log_in(user), log_in(user, host=host)) == [SUCCESS, SIGNED, SIGNED]
    signer.outcomes()
    assert talk(log_in(user)) == [FAILURE]
    assert talk(bind(host, signed_by=other), log_in(user)) == [FAILURE, FAILURE]
    assert talk(bind(host), log_in(user, session=bytes(32))) == [SUCCESS, FAILURE]
    assert talk(bind(host), log_in(user, host=other)) == [SUCCESS, FAILURE]
    assert talk(bind(host), bind(other, session=bytes(32)),
                log_in(user, session=bytes(32))) == [SUCCESS, FAILURE, FAILURE]
    assert signer.outcomes() == [("unbound", "git")] * 5
    assert talk(bind(other, forwarding=True), bind(host), log_in(user)) == [FAILURE] * 3
    assert talk(bind(host, session=bytes(65)), log_in(user, session=bytes(65))) == [FAILURE] * 2


def test_nothing_else_is_signed(talk, signer, keys):
    user = keys.ed25519_user
    proper = b"SSHSIG" + strings(b"git", b"", b"sha512", bytes(64))
    others = [sign(user, data) for data in (
        b"", b"any text", proper + b"x", proper[:-1],
        b"SSHSIG" + strings(b"git\0x", b"", b"sha512", bytes(64)),
        b"SSHSIG" + strings(b"git", b"", b"sha512", bytes(640)))]
    others += [log_in(user, service=b"other"), log_in(user, more=b"x")]
    assert talk(bind(keys.ed25519_a), sign(user, proper), *others) == [
        SUCCESS, SIGNED, *[FAILURE] * len(others)]
    assert signer.outcomes() == [("used", "git"), *[("other-data", "other data")] * len(others)]


def test_no_other_request_reaches_the_users_agent(talk, signer, keys):
    messages = [bytes([kind]) + strings(b"word") for kind in range(256)]
    assert talk(*messages) == [FAILURE] * 256
    signer.outcomes()
    for words in (["-D"], ["-d", keys.ed25519_user], [keys.ed25519_a]):
        assert run("ssh-add", *words, env=signer.inside).returncode != 0
    assert signer.outcomes() == [("management", act)
                                 for act in ("remove all keys", "remove a key", "add a key")]
    for side in (signer.users, signer.inside):
        assert run("ssh-add", "-L", env=side).stdout.split()[:-1] == public(
            keys.ed25519_user).split()


def test_an_oversized_message_ends_only_its_connection(talk, signer):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        client.connect(str(signer.path))
        client.sendall(struct.pack(">I", (1 << 20) + 1))
        assert client.recv(1) == b""
    assert talk(b"\x0b") == [12]
