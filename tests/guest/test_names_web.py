"""Real clients reach real servers by name, with no proxy variable and no added certificate."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.names import ask, fetch, name_server, server, settings
from harness.network import LISTED, UNLISTED, connect
from harness.sandbox import make_policy
from harness.system import as_root, cgfence, make_file, make_folder, run, spawn
from harness.web import Site

FOLDER = Path("/run/named-site")
NAMES = ["site.test", "rival.test", "unknown.test"]
PROXY = ("192.0.2.3", 3128)
TOKEN = "the-real-value-0123456789abcdef"


@pytest.fixture(scope="module", autouse=True)
def site():
    with ExitStack() as stack:
        stack.enter_context(name_server({"site.test": [LISTED], "rival.test": [LISTED],
                                         "db.test": [UNLISTED]}))
        stack.callback(shutil.rmtree, FOLDER)
        started = Site(stack, FOLDER, NAMES, LISTED, prefix=("ip", "netns", "exec", "remote"))
        started.make_repository("app.git")
        yield started


@pytest.fixture
def trusting(site, workspace):
    """The site's own certificate stands in for the public authorities."""
    path = str(make_file(workspace / "site.pem", site.certificate.read_text()))
    return dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                          "NODE_EXTRA_CA_CERTS"), path)


@pytest.mark.slow
def test_web_clients(shell, trusting, events):
    output = shell("""
        curl -fsS https://site.test/curl http://SITE.test./plain
        git ls-remote https://site.test/app.git && echo git
        python3 -c 'import urllib.request as u; print(u.urlopen("https://site.test/py").read())'
        node -e 'fetch("https://site.test/node").then(r => r.text()).then(console.log)'
        busybox wget -qO- http://site.test/static
    """, "--host", "site.test", env=trusting)
    for mark in ("GET /curl", "GET /plain", "git\n", "GET /py", "GET /node", "GET /static"):
        assert mark in output
    assert [event["message"] for event in events.matching(type="denial")
            if event["op"] in ("resolve", "connect", "send", "http")] == []


def test_ssh_and_a_database(shell, workspace, cleanup):
    key = workspace / "key"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
    host_key = make_file(FOLDER / "host_key", key.read_text(), "root", 0o600)
    make_folder("/run/sshd", "root")
    cleanup.enter_context(server(
        (UNLISTED, 22), "/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", host_key,
        "-oStrictModes=no", f"-oAuthorizedKeysFile={key}.pub",
        "-oKexAlgorithms=curve25519-sha256"))
    cleanup.enter_context(server((UNLISTED, 6379), "redis-server", "--protected-mode", "no",
                                 "--save", "", "--dir", FOLDER))
    output = shell(f"""
        export GIT_SSH_COMMAND='ssh -i key -oStrictHostKeyChecking=no -oUserKnownHostsFile=known'
        git ls-remote root@db.test:{FOLDER}/git/app.git && echo git
        redis-cli -h db.test ping
    """, "--host", "db.test:22", "--host", "db.test:6379")
    assert output.split() == ["git", "PONG"]


def test_another_site_on_the_same_address(sandbox, site, trusting, workspace):
    box = sandbox("--host", "site.test")
    assert connect(box, (LISTED, 80)) == "EACCES"
    ask(box, "site.test")
    assert fetch(box, (LISTED, 80), "site.test", "site.test", "rival.test") == [200, 200, 403]
    assert "rival.test" in box.denial(op="http", pid=box.pid, comm="probe")["message"]
    result = cgfence("run", "--host", "site.test", "--", "sh", "-c",
                     "curl -fsS https://site.test/own; "
                     "curl -fsS --connect-to ::site.test https://rival.test/other",
                     cwd=workspace, env=trusting)
    assert result.stdout == "site.test GET /own\n" and "rival.test:443" in result.stderr
    assert "rival.test" not in site.log()


def test_an_upstream_proxy(daemon, workspace, trusting, cleanup):
    """unknown.test has no address here: only the proxy could find one."""
    log = FOLDER / "proxy.log"
    hosts = make_file(FOLDER / "hosts", f"{LISTED} {' '.join(NAMES)}\n", "root")
    configuration = make_file(FOLDER / "proxy.conf", f'Listen {PROXY[0]}\nPort {PROXY[1]}\n'
                              f'LogFile "{log}"\nBasicAuth me secret\n', "root")
    cleanup.enter_context(server(
        PROXY, "unshare", "-m", "sh", "-c",
        f"mount --bind {hosts} /etc/hosts && exec tinyproxy -d -c {configuration}"))
    cleanup.enter_context(settings(daemon, f"upstream_proxy: http://me:s%65cret@{PROXY[0]}:3128"))
    result = cgfence("run", "--host", "site.test", "--host", "unknown.test", "--", "curl", "-sS",
                     "https://site.test/a", "https://unknown.test/b", "https://rival.test/c",
                     cwd=workspace, env=trusting)
    assert result.stdout == "site.test GET /a\nunknown.test GET /b\n", result.stderr
    assert "CONNECT unknown.test:443" in log.read_text() and "rival" not in log.read_text()


def test_a_secret_stays_outside_and_outlasts_the_daemon(daemon, site, workspace, cleanup):
    cleanup.enter_context(settings(daemon, f"ca_file: {site.certificate}"))
    policy = make_policy({"network": {"allow": ["site.test"]},
                          "secrets": [{"env": "API_TOKEN", "hosts": ["site.test"]}]})
    environment = {"API_TOKEN": TOKEN, "COPY": f"<{TOKEN}>"}
    script = """cat /proc/self/environ; echo
        while read -r path; do
            curl -fsS -H "Authorization: $API_TOKEN" "https://site.test/$path" || echo failed
        done"""
    reading, writing = os.pipe()
    with spawn("cgfence", "run", "-p", policy, "--", "sh", "-c", script, cwd=workspace,
               env=environment, stdin=reading, stdout=-1, text=True) as process:
        with open(writing, "w", buffering=1) as paths:
            os.close(reading)
            inside = process.stdout.readline()
            assert TOKEN not in inside and "API_TOKEN=cgfence_" in inside
            assert "COPY=<cgfence_" in inside
            for path in ("before", "after"):
                print(path, file=paths)
                assert process.stdout.readline() == f"site.test GET /{path}\n"
                assert f"/{path} {TOKEN}" in site.log()
                if path == "before":
                    daemon.kill()
                    daemon.start()
            assert run("grep", "-rlF", "-Dskip", TOKEN, "/run/cgfence", "/var/log", "/tmp",
                       workspace.parent, user="root").stdout == ""
    assert as_root("ls", "/sys/fs/bpf/cgfence/safes") == ""
    refused = cgfence("run", "-p", policy, "--", "echo", TOKEN, cwd=workspace, env=environment)
    assert refused.returncode == 125 and TOKEN not in refused.stdout + refused.stderr
