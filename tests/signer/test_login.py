"""Logins, with OpenSSH at both ends."""

import os
import shutil
import socket

import pytest
from conftest import USER, login, public, rule, run

HOST, OTHER = "git.example.org", "prod.example.org"
USED = ("used", f"{USER}@{HOST}")
ALL_BUT_LOGIN = 0xff & ~(1 << 5)


@pytest.fixture
def servers(signer, keys):
    signer.known_hosts.write_text(f"{HOST} {public(keys.ed25519_a)}\n"
                                  f"{OTHER} {public(keys.ed25519_b)}\n")
    signer.allow(login(HOST))
    return signer.sshd(keys.ed25519_a), signer.sshd(keys.ed25519_b)


def test_only_a_listed_host_whatever_the_client_calls_it(signer, servers, keys):
    assert signer.logs_in(HOST, servers[0]) and signer.logs_in("alias", servers[0])
    assert signer.reports[0]["comm"] == "ssh"
    assert signer.reports[0]["key"] in run("ssh-keygen", "-lf", keys.ed25519_user).stdout.split()
    assert not signer.logs_in(OTHER, servers[1]) and not signer.logs_in(HOST, servers[1])
    assert signer.outcomes() == [USED, USED, ("unlisted", OTHER), ("unlisted", OTHER)]
    assert not signer.logs_in(HOST, signer.sshd(keys.ed25519_c))
    assert signer.outcomes() == [("unknown-host",
                                  run("ssh-keygen", "-lf", keys.ed25519_c).stdout.split()[1])]


@pytest.mark.parametrize("kind, algorithm", [
    ("ecdsa256", "ecdsa-sha2-nistp256"), ("ecdsa384", "ecdsa-sha2-nistp384"),
    ("ecdsa521", "ecdsa-sha2-nistp521"), ("rsa", "rsa-sha2-256"), ("rsa", "rsa-sha2-512"),
    ("rsa", "ssh-rsa")])
def test_each_kind_of_host_key(signer, keys, kind, algorithm):
    key, option = getattr(keys, kind), f"-oHostKeyAlgorithms={algorithm}"
    signer.known_hosts.write_text(f"{HOST} {public(key)}\n")
    signer.allow(login(HOST))
    assert signer.logs_in(HOST, signer.sshd(key, option), option)


def test_a_login_that_does_not_name_the_host_is_held_to_its_session(signer, servers):
    assert signer.logs_in(HOST, servers[0], "-oPubkeyAuthentication=unbound")
    assert not signer.logs_in(HOST, servers[1], "-oPubkeyAuthentication=unbound")


def test_only_the_listed_account(signer, servers):
    signer.allow(login(HOST, user="git"))
    assert not signer.logs_in(HOST, servers[0])
    signer.allow(login(HOST, user=USER))
    assert signer.logs_in(HOST, servers[0])


@pytest.mark.parametrize("text, port, hashed, expected", [
    ("{host} {key}", 22, True, True),
    ("[{host}]:2222 {key}", 2222, True, True),
    ("[{host}]:2222 {key}", 2200, False, False),
    ("[{host}]:2222 {key}", 22, False, False),
    ("{host} {key}", 2222, True, True),
    ("{host} {key}\n[{host}]:2222 {other}", 2222, False, False),
    ("a.example,GIT.example.org,192.0.2.4\t{key} a comment\r", 22, False, True),
    ("# note\n\nbroken line\n  {host} {other}\n  {host} {key}", 22, False, True),
    ("*.example.org {key}", 22, False, True),
    ("g?t.* {key}", 22, False, True),
    ("*.example.org,!git.* {key}", 22, False, False),
    ("*.example.net {key}", 22, False, False),
    ("#{host} {key}", 22, False, False),
    ("{host} {key}\n@revoked * {key}", 22, False, False),
    ("{host} {key}\n@revoked * {other}", 22, False, True),
    ("@cert-authority {host} {key}", 22, False, False),
])
def test_known_hosts_are_read_as_ssh_reads_them(signer, keys, text, port, hashed, expected):
    signer.known_hosts.write_text(text.format(host=HOST, key=public(keys.ed25519_a),
                                              other=public(keys.ed25519_b)) + "\n")
    if hashed:
        run("ssh-keygen", "-Hf", signer.known_hosts, check=True)
    signer.allow(login(HOST, port=port))
    assert verdicts(signer, signer.sshd(keys.ed25519_a), f"-p{port}") == (expected, expected)


def verdicts(signer, server, *options):
    """The signer's, and that of a careful ssh with the user's own agent."""
    return (signer.logs_in(HOST, server, *options),
            signer.logs_in(HOST, server, *options, "-oStrictHostKeyChecking=yes",
                           f"-oUserKnownHostsFile={signer.known_hosts}", env=signer.users))


@pytest.mark.parametrize("text, signing, expected", [
    ("@cert-authority *.example.org {ca}", ["-h", "-n", f"a,{HOST}"], True),
    ("@cert-authority *.example.org {ca}", ["-h", "-n", OTHER], False),
    ("@cert-authority *.example.org {ca}", ["-h", "-n", HOST, "-V", "-2d:-1d"], False),
    ("@cert-authority *.example.org {ca}", ["-h", "-n", HOST, "-V", "+1d:+2d"], False),
    ("@cert-authority *.example.net {ca}", ["-h", "-n", HOST], False),
    ("@cert-authority * {other}", ["-h", "-n", HOST], False),
    ("@cert-authority * {ca}\n@revoked * {ca}", ["-h", "-n", HOST], False),
    ("@cert-authority * {ca}\n@revoked * {key}", ["-h", "-n", HOST], False),
    ("* {ca}", ["-h", "-n", HOST], False),
    ("{host} {key}", ["-h", "-n", OTHER], True),
])
def test_certificates(signer, keys, text, signing, expected):
    key = signer.home / "host"
    shutil.copy(keys.ed25519_a, key)
    shutil.copy(f"{keys.ed25519_a}.pub", f"{key}.pub")
    run("ssh-keygen", "-s", keys.rsa, "-I", "id", *signing, f"{key}.pub", check=True)
    signer.known_hosts.write_text(text.format(host=HOST, key=public(key), ca=public(keys.rsa),
                                              other=public(keys.ed25519_b)) + "\n")
    signer.allow(login("*.example.org") if "*" in text and expected else login(HOST))
    server = signer.sshd(key, f"-oHostCertificate={key}-cert.pub")
    algorithm = "-oHostKeyAlgorithms=ssh-ed25519-cert-v01@openssh.com"
    assert verdicts(signer, server, algorithm) == (expected, expected)


def test_a_hashed_name_is_guessed_from_the_networks_rules(signer, keys):
    signer.known_hosts.write_text(f"[{HOST}]:2222 {public(keys.ed25519_a)}\n")
    run("ssh-keygen", "-Hf", signer.known_hosts, check=True)
    server = signer.sshd(keys.ed25519_a)
    signer.allow(login("*.example.org"))
    assert not signer.logs_in(HOST, server)
    signer.allow(login("*.example.org"), hosts=[
        {"name": HOST, "ports": [2222, 2222], "text": HOST, "origin": "--host"}])
    assert signer.logs_in(HOST, server)
    assert signer.outcomes()[-1] == ("used", f"{USER}@{HOST}:2222")


def test_known_hosts_that_the_sandbox_can_write_prove_nothing(signer, servers):
    paths = [{"kind": kind, "pattern": str(signer.home), "text": "~", "origin": "--write"}
             for kind in ("write", "protect")]
    signer.allow(login(HOST), paths=paths[:1])
    assert not signer.logs_in(HOST, servers[0])
    signer.allow(login(HOST), paths=paths)
    assert signer.logs_in(HOST, servers[0])


def test_a_forwarded_agent_serves_nobody(signer, servers, keys):
    signer.allow(login(HOST), rule("ssh.sign", "git"))
    sign = f"ssh-keygen -Y sign -n git -Uf {keys.ed25519_user}.pub </dev/null"
    assert signer.ssh(HOST, servers[0], "-A", command=sign, env=signer.users).returncode == 0
    assert signer.ssh(HOST, servers[0], "-A", command=sign).returncode != 0
    assert signer.outcomes() == [USED, ("forwarded", "your ssh-agent")]


def test_a_jump_needs_both_hosts(signer, servers):
    listener = signer.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    config = signer.home / "config"
    config.write_text(f"""Host {OTHER}\nProxyCommand {servers[1]} -i\nHost *\nBatchMode yes
        StrictHostKeyChecking no\nUserKnownHostsFile {os.devnull}\nIdentityFile none\n""")

    def jump():
        client = signer.start("ssh", "-F", config, "-J", OTHER, f"-p{listener.getsockname()[1]}",
                              "127.0.0.1", "true", env=signer.inside | {"PATH": os.environ["PATH"]})
        listener.settimeout(0.05)
        while client.poll() is None:
            try:
                with listener.accept()[0] as peer:
                    signer.start(*servers[0].split(), "-i", stdin=peer, stdout=peer)
            except TimeoutError:
                pass
        return client.returncode == 0, signer.outcomes()

    through = ("used", f"{USER}@{OTHER}")
    assert jump() == (False, [("unlisted", OTHER)])
    signer.allow(login(OTHER))
    assert jump() == (False, [through, ("unlisted", HOST)])
    signer.allow(login(OTHER), login(HOST))
    assert jump() == (True, [through, USED])


def test_the_users_own_limits_on_a_key_still_hold(signer, servers, keys):
    signer.allow(login(HOST), login(OTHER))
    run("ssh-add", "-H", signer.known_hosts, "-h", HOST, keys.ed25519_user, env=signer.users,
        check=True)
    assert signer.logs_in(HOST, servers[0]) and not signer.logs_in(OTHER, servers[1])


def test_audit_mode_reports_and_a_ceiling_holds(signer, servers, keys):
    unknown = signer.sshd(keys.ed25519_c)
    signer.allow(audit=True)
    assert signer.logs_in(OTHER, servers[1]) and signer.logs_in(OTHER, unknown)
    assert [each for each, _ in signer.outcomes()] == ["unlisted?", "used", "unknown-host?", "used"]
    signer.ceilings = [{"rules": signer.rules(login(HOST)), "unlisted": ALL_BUT_LOGIN}]
    assert not signer.logs_in(OTHER, servers[1]) and not signer.logs_in(OTHER, unknown)
    assert signer.logs_in(HOST, servers[0])


@pytest.mark.parametrize("op", ["show", "sign"])
def test_no_signature_without_rules_and_an_event(signer, servers, op):
    signer.failing = {op}
    assert not signer.logs_in(HOST, servers[0])
    signer.failing = set()
    assert signer.logs_in(HOST, servers[0])


def test_a_missing_agent_is_named(signer, servers):
    signer.agent.unlink()
    assert not signer.logs_in(HOST, servers[0])
    assert signer.outcomes() == [("no-agent", "your ssh-agent")]
