"""An upgrade from the last release, which mk/test.mk builds from git."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness.daemon import LOAD_TIME, PINS, request
from harness.names import NXDOMAIN, ask, fetch, name_server
from harness.nested import start_child
from harness.network import LISTED, UNLISTED, arrived, connect
from harness.probe import OK
from harness.sandbox import make_checkout
from harness.system import cgfence, cgfence_json, make_file, wait_until

RELEASED = Path("/usr/local/released/bin")
OLD = {"env": {"PATH": f"{RELEASED}:{os.environ['PATH']}"}}
DB, OTHER_DB = (LISTED, 5432), (UNLISTED, 5432)


def grant_ids(box, **options):
    return [grant["id"] for grant in cgfence_json("show", box.name, **options)[0]["grants"]]


@pytest.fixture
def released(daemon, cleanup):
    """The released daemon runs, on maps and programs of its own."""
    assert RELEASED.exists(), "run this with `make test-upgrade`, which installs the release"
    wait_until(lambda: not request("list")["sandboxes"], "earlier sandboxes to end")
    cgfence("unload", user="root", check=True)
    assert daemon.process.wait(LOAD_TIME) == 0
    shutil.rmtree("/run/cgfence")
    daemon.launch(RELEASED / "cgfenced")
    old = daemon.process
    cleanup.callback(old.wait)
    cleanup.callback(old.terminate)
    wait_until(lambda: not daemon.running or cgfence("status", user="root", **OLD).returncode == 0,
               "the released daemon", LOAD_TIME)
    assert daemon.running and not (PINS / "maps/accounts").exists()


@pytest.mark.slow
def test_an_upgrade_from_the_release(released, daemon, sandbox, servers, cleanup, home, workspace,
                                     events):
    cleanup.enter_context(name_server({"db.test": [LISTED], "other.test": [UNLISTED]}))
    servers.remote(DB), servers.remote(OTHER_DB)
    site = servers.remote((LISTED, 80))
    timed, lasting, trusted, secret = (make_file(home / name)
                                       for name in ("timed", "lasting", "trusted", "secret"))
    second = make_checkout(home / "second")
    make_file(second / ".cgfence.yaml", "version: 1\nfiles: {read: [~/trusted]}\n")
    cgfence("trust", cwd=second, check=True, **OLD)
    cgfence("run", "--copy", "--name", "draft", "--", "sh", "-c", "echo more >>README",
            cwd=workspace, check=True, **OLD)
    parent = sandbox("--host", "db.test:5432", "--host", "db.test:80", **OLD)
    child = start_child(cleanup, parent, workspace, "--read", timed, "--host", "db.test:5432",
                        **OLD)
    grant = cgfence("allow", parent.name, "--read", timed, "--for", "1h", check=True,
                    **OLD).stdout.strip()
    cgfence("allow", parent.name, "--read", lasting, "--always", check=True, **OLD)
    own_file = f"/tmp/{parent.name}"
    assert parent.create(own_file) == OK

    def check_confinement():
        paths = ("README", timed, lasting, own_file, secret, ".env")
        assert [parent.read(path) for path in paths] == [OK] * 4 + ["EACCES"] * 2
        assert [child.read(path) for path in paths] == [OK] * 2 + ["EACCES"] * 4
        for box in parent, child:
            assert ask(box, "db.test").records == [LISTED]
            assert ask(box, "other.test").code == NXDOMAIN
            assert [connect(box, DB), connect(box, OTHER_DB)] == [OK, "EACCES"]

    check_confinement()
    logged = parent.denial(target=secret)
    grants = grant_ids(parent, **OLD)
    programs = os.listdir(PINS / "programs")

    daemon.restart()
    now, = os.listdir(PINS / "programs")
    assert [now] != programs
    check_confinement()
    assert fetch(parent, (LISTED, 80), "other.test") == [403] and not arrived(site)
    assert grant_ids(parent) == grants and grant in grants
    assert request("show", name=child.name)["sandbox"]["parent"] == parent.name
    notes = home / "elsewhere/notes"
    for box in parent, child:
        assert box.read(notes) == "EACCES"
        assert box.denial(target=notes)["hint"].startswith("cgfence allow ")
    cgfence("revoke", parent.name, grant, check=True)
    assert parent.read(timed) == child.read(timed) == "EACCES" and parent.read(lasting) == OK
    cgfence("stop", parent.name, check=True)
    for box in parent, child:
        events.wait_for(type="stop", sandbox=box.name)

    report = json.loads(cgfence("verify-log", "--json", user="root").stdout)
    assert report["intact"] and report["last_seq"] > logged["seq"], report
    assert logged in cgfence_json("events", "--sandbox", parent.name)
    assert "+more" in cgfence("diff", "draft", check=True).stdout
    cgfence("apply", "draft", check=True)
    assert (workspace / "README").read_text() == "readme\nmore\n"
    here, there = sandbox(), sandbox(cwd=second)
    assert [here.read(lasting), here.read(trusted)] == [OK, "EACCES"]
    assert [there.read(lasting), there.read(trusted)] == ["EACCES", OK]
