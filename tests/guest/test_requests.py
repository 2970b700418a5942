"""Real clients through the gateway. tests/gateway/ has the protocols' corners."""

import base64
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.names import name_server
from harness.network import LISTED, UNLISTED
from harness.sandbox import make_policy
from harness.system import as_root
from harness.web import Site

CODE, OTHER, UNTRUSTED = "code.test", "other.test", "untrusted.test"
SECRET = "real-value-0123456789abcdefghij"
READ_ACME = {"host": CODE, "methods": ["GET"], "paths": ["/acme/**"]}
KEEPER = {"network": {"allow": [CODE, {"host": OTHER, "methods": ["GET"]}]},
          "secrets": [{"env": "CODE_TOKEN", "hosts": [CODE]}]}


@pytest.fixture(scope="module")
def site():
    """The machine trusts its certificate, which is for two of its names."""
    folder = Path("/run/requests")
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        stack.enter_context(name_server(dict.fromkeys((CODE, UNTRUSTED), [LISTED]) |
                                        {OTHER: [UNLISTED, LISTED]}))
        site = Site(stack, folder, [CODE, OTHER], LISTED, prefix=("ip", "netns", "exec", "remote"))
        digest = as_root("openssl", "x509", "-noout", "-hash", "-in", site.certificate).strip()
        site.trusted = Path(shutil.copy(site.certificate, f"/etc/ssl/certs/{digest}.0"))
        stack.callback(site.trusted.unlink)
        yield site


@pytest.fixture
def inside(shell, site):
    """The machine's authorities would take each client seconds to load under emulation."""
    def start(policy, script, *flags):
        env = {"SSL_CERT_FILE": site.trusted, "CURL_CA_BUNDLE": site.trusted, "CODE_TOKEN": SECRET}
        return shell(script, "-p", make_policy(policy), *flags, env=env).splitlines()
    return start


def test_curl_node_and_python_trust_the_sandbox_s_authority(inside, site, events):
    rules = [READ_ACME, {"host": UNTRUSTED, "methods": ["GET"]}]
    output = inside({"network": {"allow": rules}}, f"""
        curl -sS https://{CODE}/acme/curl https://{CODE}/blocked https://{UNTRUSTED}/blocked
        node -e 'for (const method of ["GET", "PUT"])
                     console.log((await fetch("https://{CODE}/acme/node", {{method}})).status)' \\
            --input-type=module
        /usr/bin/python3 -c 'from urllib.request import urlopen
print(urlopen("https://{CODE}/acme/python").status)'
        ! grep -rq 'PRIVATE KEY' "$TMPDIR"
        """)
    assert output[0] == f"{CODE} GET /acme/curl"
    assert output[1].endswith("allows only these paths on that host: /acme/**.")
    assert output[2].endswith("certificate is not trusted (hostname mismatch).")
    assert output[3:] == ["200", "403", "200"]
    assert "blocked" not in site.log()
    assert events.wait_for(op="http", target=f"PUT https://{CODE}/acme/node")["verdict"] == "denied"


def test_git_pushes_only_the_listed_refs_with_a_secret_it_never_sees(inside, site):
    site.make_repository("acme/app.git")
    rule = {"host": CODE, "paths": ["/acme/app.git/**"], "push": ["refs/heads/agent/*"]}
    output = inside(KEEPER | {"network": {"allow": [rule]}}, f"""
        export GIT_SSL_CAPATH=$(mktemp -d)
        git -c user.name=Dev -c user.email=dev@example.org commit -q --allow-empty -m First
        push() {{ git -c http.extraHeader="Authorization: Bearer $CODE_TOKEN" push -q \\
            https://{CODE}/acme/app.git "$1" 2>&1; }}
        push main:agent/fix
        push main || true""")
    assert (" ! [remote rejected] main -> main (cgfence: Blocked: pushing refs/heads/main to "
            f"{CODE}, because the policy allows pushes only to refs/heads/agent/*.)") in output
    assert site.refs("acme/app.git") == ["refs/heads/agent/fix"]
    assert f"POST /acme/app.git/git-receive-pack Bearer {SECRET}" in site.log()


def test_a_secret_reaches_its_host_and_nothing_else(inside, site, workspace):
    stand_in, *output = inside(KEEPER, f"""
        echo "$CODE_TOKEN"
        curl -sS -H "Authorization: $CODE_TOKEN" https://{CODE}/echo/listed \\
            https://{OTHER}/echo/unlisted http://{CODE}/echo/plain
        curl -sS -u "dev:$CODE_TOKEN" https://{CODE}/echo/basic
        cat /proc/self/environ >environment""")
    assert output[:3] == [f"you sent {stand_in}"] * 3 and stand_in != SECRET
    assert base64.b64decode(output[3].split()[-1]).decode() == f"dev:{stand_in}"
    for line in (f"/echo/listed {SECRET}", f"/echo/unlisted {stand_in}", f"/echo/plain {stand_in}",
                 f"/echo/basic Basic {base64.b64encode(f'dev:{SECRET}'.encode()).decode()}"):
        assert line in site.log()
    for place in workspace, "/var/log", "/var/lib/cgfence", "/run/cgfence":
        for path in Path(place).rglob("*"):
            assert not path.is_file() or SECRET.encode() not in path.read_bytes(), path


def test_a_nested_sandbox_gets_no_more_than_its_parent(inside, site):
    child = make_policy({"network": {"allow": [CODE]}, "env": {"keep": ["CODE_TOKEN"]}})
    parent = KEEPER | {"network": {"allow": [READ_ACME]}, "files": {"read": [child]}}
    output = inside(parent, f"""
        cgfence run -p {child} -- sh -c 'curl -sS -H "Authorization: $CODE_TOKEN" \\
            https://{CODE}/acme/nested https://{CODE}/elsewhere'""")
    assert output[0] == f"{CODE} GET /acme/nested" and "allows only these paths" in output[1]
    assert f"/acme/nested {SECRET}" in site.log()


def test_a_dead_address_is_passed_over(inside):
    """The name server takes turns with the two addresses, of which only one has a server."""
    output = inside({"network": {"allow": [OTHER]}},
                    f"for turn in 1 2 3; do curl -4sS http://{OTHER}/; done")
    assert output == [f"{OTHER} GET /"] * 3
