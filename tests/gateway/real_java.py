"""A real JVM trusts the sandbox's authority, and all that it trusted before. `make test-java`."""

import os
import subprocess
from pathlib import Path

import pytest
from peers import HOST

STORE = "-Djavax.net.ssl.trustStore"
INSPECTED, PLAIN = f"HTTP_2 {HOST} GET /", "HTTP_2 other.example GET /"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    subprocess.run(["javac", "-d", folder, Path(__file__).with_name("Fetch.java")], check=True)
    return folder


@pytest.fixture
def fetch(gateway, site, classes, tmp_path):
    """One host is inspected, and the other shows the site's own certificate."""
    box = gateway.box(site.https, {"host": HOST, "methods": ["GET"]}, "other.example")
    (tmp_path / "hosts").write_text(f"{box.address} {HOST} other.example\n")
    scratch = tmp_path / "a folder"
    scratch.mkdir()

    def run(sandboxed=True, **environment):
        prefix = [os.environ["TRUST_DRIVER"], scratch, box.authority.read_text()]
        result = subprocess.run(
            [*prefix * sandboxed, "java", f"-Djdk.net.hosts.file={tmp_path}/hosts", "-cp", classes,
             "Fetch", *(f"https://{name}:{site.https}/" for name in (HOST, "other.example"))],
            env={"PATH": os.environ["PATH"], **environment}, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        own, count, *pages = result.stdout.splitlines()
        return own, int(count), pages, result.stderr
    return run


def make_store(path, site, kind, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["keytool", *options, "-importcert", "-noprompt", "-file", site.certificate,
                    "-keystore", path, "-storetype", kind, "-storepass", "hunter2"],
                   check=True, capture_output=True)
    return path


def test_options_and_authorities_stay(fetch):
    _, before, pages, _ = fetch(sandboxed=False)
    assert pages == ["untrusted"] * 2
    own, after, pages, _ = fetch(JAVA_TOOL_OPTIONS="-Down='a b'")
    assert own == "a b" and after > before and pages == [INSPECTED, "untrusted"]


@pytest.mark.parametrize("variable", ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"])
def test_the_user_s_store_is_carried_over(fetch, site, tmp_path, variable):
    store = make_store(tmp_path / "my store", site, "JKS")
    options = f'{STORE}="{store}" {STORE}Password=hunter2 {STORE}Type=PKCS12'
    assert fetch(**{variable: options})[2] == [INSPECTED, PLAIN]


def test_the_store_of_java_home_is_carried_over(fetch, site, tmp_path):
    make_store(tmp_path / "lib/security/cacerts", site, "PKCS12",
               "-J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE")
    assert fetch(JAVA_HOME=tmp_path)[2] == [INSPECTED, PLAIN]


def test_a_bundle_with_a_damaged_entry_and_crlf(fetch, site, tmp_path):
    text = site.certificate.read_text()
    lines = text.splitlines(keepends=True)
    (tmp_path / "bundle").write_text("".join(lines[:2] + lines[3:]) + text, newline="\r\n")
    assert fetch(SSL_CERT_FILE=tmp_path / "bundle")[2] == [INSPECTED, PLAIN]


def test_an_encrypted_store_stays_in_force(fetch, site, tmp_path):
    store = make_store(tmp_path / "store", site, "PKCS12")
    _, _, pages, errors = fetch(JAVA_TOOL_OPTIONS=f"{STORE}={store} {STORE}Password=hunter2")
    assert pages == ["untrusted", PLAIN] and f"Java keeps your trust store {store}" in errors
