"""Git signs through the signer, and verifies outside."""

import shutil

import pytest
from conftest import PROGRAMS, public, rule, run

GPG = PROGRAMS / "cgfence-gpg"
MAIL = "t@example.org"


@pytest.fixture
def git(signer):
    def start(*words, side=signer.inside):
        own = [] if side is signer.users else ["-c", f"gpg.openpgp.program={GPG}"]
        return run("git", "-C", signer.home, "-c", "user.name=T", "-c", f"user.email={MAIL}", *own,
                   *words, env=side)
    assert start("init", "-qb", "main").returncode == 0
    return start


@pytest.fixture
def fingerprint(signer):
    signer.stack.callback(run, "gpgconf", "--kill", "gpg-agent", env=signer.users)
    run("gpg", "--batch", "--passphrase", "", "--quick-gen-key", f"T <{MAIL}>", "future-default",
        env=signer.users, check=True)
    listing = run("gpg", "--with-colons", "-K", env=signer.users).stdout
    return listing.partition("fpr:::::::::")[2][:40]


def test_an_ssh_signature_only_in_a_listed_namespace(signer, keys, git):
    key = shutil.copy(f"{keys.ed25519_user}.pub", signer.home / "id.pub")
    (signer.home / "signers").write_text(f"{MAIL} {public(keys.ed25519_user)}\n")
    git("config", "gpg.format", "ssh")
    git("config", "gpg.ssh.allowedSignersFile", signer.home / "signers")
    assert git("commit", f"-S{key}", "--allow-empty", "-m", "a").returncode != 0
    signer.allow(rule("ssh.sign", "git"))
    for name in (key, signer.home / "id", f"key::{public(keys.ed25519_user)}"):
        assert git("commit", f"-S{name}", "--allow-empty", "-m", "a").returncode == 0
        assert git("verify-commit", "HEAD", side=signer.users).returncode == 0
    assert run("ssh-keygen", "-Y", "sign", "-n", "file", "-f", key, env=signer.inside).returncode
    assert signer.outcomes() == [("unlisted", "git"), *[("used", "git")] * 3, ("unlisted", "file")]


def test_gpg_signs_the_listed_kinds(signer, git, fingerprint):
    signer.allow(rule("gpg.sign", "commit"))
    for message in ("first", "second"):
        assert git("commit", "-S", "--allow-empty", "-m", message).returncode == 0
    assert signer.reports[0]["key"] == fingerprint
    for side in (signer.users, signer.inside):
        assert git("log", "--format=%G? %GF", side=side).stdout == f"G {fingerprint}\n" * 2
    assert git("tag", "-sm", "one", "v1").returncode != 0
    assert signer.outcomes() == [("used", "commit"), ("used", "commit"), ("unlisted", "tag")]

    signer.allow(rule("gpg.sign", "tag"), rule("gpg.sign", "push"))
    assert git("tag", "-sm", "one", "v1").returncode == 0
    assert git("verify-tag", "v1", side=signer.users).returncode == 0
    git("init", "-q", "--bare", "origin")
    git("-C", "origin", "config", "receive.certNonceSeed", "seed")
    assert git("push", "--signed", "origin", "main").returncode == 0
    assert signer.outcomes() == [("used", "tag"), ("used", "push")]
    assert "no identities" in run("ssh-add", "-l", env=signer.inside).stdout


def test_gpg_does_nothing_else(signer, fingerprint):
    signer.allow(*(rule("gpg.sign", kind) for kind in ("commit", "tag", "push")))
    commit = f"tree {'0' * 40}\nauthor T\ncommitter T\n\nmessage\n"

    def sign(text, key=MAIL):
        return run(GPG, "--status-fd=2", "-bsau", key, input=text, env=signer.inside)

    assert "BEGIN PGP SIGNATURE" in sign(commit).stdout
    signer.outcomes()
    others = ["", "I agree.\n\n", "x\n" + commit, commit + "\0", commit.replace("0\n", "\n")]
    for text in others:
        assert (sign(text).returncode, sign(text).stdout) == (2, "")
    assert signer.outcomes() == [("not-gits", "other data")] * 2 * len(others)
    for key in ("nobody@example.org", "--export-secret-keys"):
        result = sign(commit, key)
        assert (result.returncode, result.stdout) == (2, "") and "No secret key" in result.stderr
    assert "1 MiB" in sign(commit + "x" * (1 << 20)).stderr
    assert "only signs and verifies" in run(GPG, "--decrypt", env=signer.inside).stderr
    assert signer.outcomes() == []


def test_gpg_is_not_run_with_settings_that_the_sandbox_can_write(signer, git, fingerprint):
    paths = [{"kind": kind, "pattern": str(signer.home), "text": "~", "origin": "--write"}
             for kind in ("write", "hide")]
    signer.allow(rule("gpg.sign", "commit"), paths=paths[:1])
    assert git("commit", "-S", "--allow-empty", "-m", "a").returncode != 0
    assert signer.outcomes() == [("gnupg-in-reach", f"{signer.home}/.gnupg")]
    signer.allow(rule("gpg.sign", "commit"), paths=paths)
    assert git("commit", "-S", "--allow-empty", "-m", "a").returncode == 0
