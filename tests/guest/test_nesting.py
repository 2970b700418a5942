"""A sandbox inside a sandbox can only narrow."""

import os

import pytest

from harness.daemon import request
from harness.network import LISTED, UNLISTED, connect, serve
from harness.probe import OK, Probe
from harness.sandbox import make_policy
from harness.system import cgfence, make_file, wait_until


@pytest.fixture
def inside(workspace, cleanup):
    """inside(parent, *flags, name) starts a probe under `cgfence run` from within the parent."""
    def start(parent, *flags, name):
        enter = f'echo $$ > {parent.cgroup}/cgroup.procs && exec "$@"'
        child = Probe("sh", "-c", enter, "sh", "setpriv", "--reuid=dev", "--regid=dev",
                      "--clear-groups", "env", "HOME=/home/dev", f"TMPDIR={workspace}",
                      "cgfence", "run", "--quiet", "--name", name, *flags, "--",
                      user="root", cwd=workspace)
        cleanup.callback(child.close)
        return child
    return start


def test_a_child_needs_the_consent_of_both(sandbox, inside, home, servers, events, daemon):
    both, parents, childs = (make_file(home / name) for name in ("both", "parents", "childs"))
    for address in (LISTED, UNLISTED):
        servers.remote((address, 22))
    servers.remote((LISTED, 23))
    parent = sandbox("--read", both, "--read", parents, "--host", f"{LISTED}:22-23")
    child = inside(parent, "--read", both, "--read", childs, "--host", "192.0.2.0/24:22",
                   name="kid")

    def verdicts():
        return ([child.read(path) for path in ("README", both, parents, childs, ".env")],
                [connect(child, place) for place in ((LISTED, 22), (LISTED, 23), (UNLISTED, 22))])

    expected = ([OK, OK, "EACCES", "EACCES", "EACCES"], [OK, "EACCES", "EACCES"])
    assert verdicts() == expected
    assert parent.read(parents) == OK
    assert events.wait_for(type="start", sandbox="kid")["parent"] == parent.name
    for path, sandbox_to_ask in ((parents, "kid"), (childs, parent.name)):
        hint = events.wait_for(type="denial", sandbox="kid", target=path)["hint"]
        assert hint == f"cgfence allow {sandbox_to_ask} --read {path}"

    grant = cgfence("allow", parent.name, "--read", childs, check=True).stdout.strip()
    assert child.read(childs) == OK
    cgfence("revoke", parent.name, grant, check=True)
    assert child.read(childs) == "EACCES"

    daemon.kill()
    daemon.start()
    assert verdicts() == expected
    assert request("show", name="kid")["sandbox"]["parent"] == parent.name


def test_a_parent_reaches_its_child_but_not_the_reverse(box, inside, events):
    child = inside(box, name="kid")
    assert box.attempt("kill", child.pid, 0) == OK
    assert child.attempt("kill", box.pid, 0) == "EPERM"
    assert connect(box, serve(child, ("127.0.0.1", 0))[1]) == OK
    assert connect(child, serve(box, ("127.0.0.1", 0))[1]) == "EACCES"
    made, kept = f"/tmp/{box.name}-child", f"/tmp/{box.name}-parent"
    assert child.create(made) == box.create(kept) == box.read(made) == OK
    assert child.read(kept) == "EACCES"
    child.close()
    assert events.wait_for(type="stop", sandbox="kid")["denials"] == 3
    assert events.refusals("kid") == 3
    assert box.read(made) == OK


def test_a_child_ends_with_its_parent(box, inside, events):
    child = inside(box, name="kid")
    folder = box.cgroup
    cgfence("stop", box.name, check=True)
    assert events.wait_for(type="stop", sandbox="kid")["seq"] < events.wait_for(
        type="stop", sandbox=box.name)["seq"]
    wait_until(lambda: not os.path.exists(f"/proc/{child.pid}/cwd"), "the child to end")
    assert not folder.exists()


def test_mounts_and_audit_mode_do_not_widen_a_child(shell, home):
    output = shell(f"""
        mkdir bound
        unshare -Urm sh -c 'mount --bind {home}/elsewhere bound &&
            cgfence run --quiet -- cat README bound/notes' 2>&1 || true
        cgfence run --audit -- true 2>&1 || echo "status $?"
    """)
    assert "readme" in output and "another project" not in output
    assert "audit mode is not possible" in output and "status 125" in output


def test_the_limit_on_depth(workspace):
    def nest(levels):
        empty = make_policy({"extends": [], "files": {"read": ["/"], "write": [".", "${tmp}"]}})
        command = ("run", "--quiet", "-p", empty, "--", "cgfence") * levels
        return cgfence(*command, "--version", cwd=workspace, timeout=180)

    assert nest(5).returncode == 0
    refused = nest(6)
    assert refused.returncode == 125 and "4 deep" in refused.stderr
