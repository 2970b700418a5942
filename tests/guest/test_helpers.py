"""The daemon's helpers, and the daemon when it is short of descriptors or of space."""

import json
import os
import resource
import signal
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from harness import loads
from harness.daemon import CONTROL_SOCKET, GATEWAY, program_of, request, status_of
from harness.names import NXDOMAIN, ask, name_server
from harness.network import LISTED
from harness.probe import OK
from harness.sandbox import make_checkout
from harness.system import PATIENCE, cgfence, home_of, make_file, wait_until

COMPILE, EXPLAIN = "cgfence-compile", "cgfence-explain"
UIDS = {GATEWAY: 2147483646, COMPILE: 2147483643, EXPLAIN: 2147483643}


@pytest.fixture(scope="module", autouse=True)
def dns():
    with name_server({"db.test": [LISTED], "other.test": [LISTED]}):
        yield


@pytest.fixture
def others(sandbox):
    """others(*flags) starts a sandbox of the user `other`."""
    checkout = make_checkout(home_of("other") / "project", "other")
    return lambda *flags: sandbox(*flags, user="other", cwd=checkout)


def names_work(box):
    return ask(box, "db.test").records == [LISTED] and ask(box, "other.test").code == NXDOMAIN


def allow(box, *flags):
    return cgfence("allow", box.name, *flags, check=True).stdout.strip()


def filtered_status(daemon, program):
    """Of such a helper that has got as far as its filter."""
    for pid in daemon.helpers(program):
        with suppress(FileNotFoundError, ProcessLookupError):
            if (status := status_of(pid))["Seccomp"] == "2":
                return status
    return None


def test_helpers_have_no_privilege_and_a_filter(sandbox, daemon, cleanup, workspace):
    box = sandbox("--host", "db.test")
    assert names_work(box) and box.read(".env") == "EACCES" and box.read("README") == OK
    box.denial(op="read")
    loads.start_slow_compiles(cleanup, box, workspace)
    for program in EXPLAIN, GATEWAY, COMPILE:
        status = wait_until(lambda: filtered_status(daemon, program), f"{program} with a filter")
        assert set(status["Uid"].split()) == {str(UIDS[program])}, program
        assert "0" not in status["Gid"].split() + status["Groups"].split(), program
        assert status["NoNewPrivs"] == "1", program
        assert {int(status[f"Cap{kind}"], 16) for kind in ("Prm", "Eff", "Amb")} == {0}, program


def test_each_user_has_one_gateway_and_a_stopped_one_is_replaced(sandbox, others, daemon, events):
    wait_until(lambda: not request("list")["sandboxes"], "earlier sandboxes to end")
    daemon.restart()
    assert daemon.helpers(GATEWAY) == set()
    first, second = sandbox("--host", "db.test"), sandbox("--host", "db.test")
    assert names_work(first) and names_work(second)
    devs, = daemon.helpers(GATEWAY)
    neighbour = others("--host", "db.test")
    assert names_work(neighbour)
    theirs, = daemon.helpers(GATEWAY) - {devs}

    os.kill(devs, signal.SIGSTOP)
    assert names_work(neighbour)
    assert "gateway" in events.wait_for(type="health", healthy=False)["message"]
    wait_until(lambda: daemon.helpers(GATEWAY) - {devs, theirs}, "a new gateway", 10)
    wait_until(lambda: not program_of(devs), "the stopped gateway to end")
    assert names_work(first) and names_work(second) and theirs in daemon.helpers(GATEWAY)
    wait_until(lambda: cgfence("status").returncode == 0, "health")


def connect_to_daemon(stack):
    client = stack.enter_context(socket.socket(socket.AF_UNIX))
    client.settimeout(PATIENCE)
    client.connect(CONTROL_SOCKET)
    return client


def test_at_its_descriptor_limit_the_daemon_refuses_and_rests(box, daemon, cleanup, home):
    pid = daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    cleanup.callback(resource.prlimit, pid, resource.RLIMIT_NOFILE, limits)
    taken = list(map(int, os.listdir(f"/proc/{pid}/fd")))
    limit = max(taken) + 5
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limits[1]))
    with ExitStack() as stack:
        *_, last = [connect_to_daemon(stack) for _ in range(limit - len(taken) + 30)]
        with suppress(BrokenPipeError):
            last.sendall(b'{"v": 1, "op": "status"}\n')
        assert json.loads(last.recv(65536))["code"] == "limit"
        before = daemon.cpu_seconds()
        time.sleep(2)
        assert daemon.cpu_seconds() - before < 0.5
        assert box.read(".env") == "EACCES" and box.read("README") == OK
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    wait_until(lambda: cgfence("status").returncode == 0, "health")
    # Wording a denial takes a helper, so that one may have been only counted.
    wait_until(lambda: any(box.log.matching(type=kind, sandbox=box.name)
                           for kind in ("denial", "lost")), "the denial or its count")
    assert box.read(make_file(home / "secret")) == "EACCES"
    box.denial(op="read", target=home / "secret", timeout=PATIENCE)


@pytest.mark.slow
def test_records_have_a_share_of_run(box, sandbox, others, cleanup, workspace):
    cleanup.enter_context(loads.small_run())
    children, refusal = loads.fill_records(cleanup, box, workspace)
    assert children and "/run" in refusal
    policy = loads.large_policy(workspace)
    more, refusal = loads.start_until_refused(lambda: sandbox("-p", policy))
    assert len(more) > len(children) and "/run" in refusal
    assert others().read("README") == OK
    for each in more[:2]:
        each.finish()
    assert sandbox("-p", policy).read("README") == OK


def test_narrowing_needs_no_space(admin, sandbox, daemon, cleanup, home):
    revoked, forbidden, kept = (make_file(home / name) for name in ("revoked", "forbidden", "kept"))
    box, stopped = sandbox("--read", forbidden), sandbox()
    grant = allow(box, "--read", revoked)
    allow(box, "--read", kept)

    def verdicts():
        return [box.read(path) for path in (revoked, forbidden, kept)]

    assert verdicts() == [OK] * 3
    cleanup.enter_context(loads.small_run())
    loads.fill_run()
    cgfence("revoke", box.name, grant, check=True)
    assert verdicts() == ["EACCES", OK, OK]
    loads.fill_run()
    admin.ceiling({"files": {"deny": ["~/forbidden"]}})
    assert verdicts() == ["EACCES", "EACCES", OK]
    loads.fill_run()
    cgfence("stop", stopped.name, check=True)
    wait_until(lambda: not program_of(stopped.pid), "the sandbox to end")

    # Killed first, so that it cannot save anything once there is room.
    daemon.kill()
    loads.FILLER.unlink()
    daemon.start()
    assert verdicts() == ["EACCES", "EACCES", OK]
    assert len(request("show", name=box.name)["grants"]) == 1
    assert not request("show", name=stopped.name)["ok"]


def test_slow_nested_compiles_do_not_delay_the_owner_s_revoke(box, daemon, cleanup, workspace,
                                                              home):
    first, second = make_file(home / "first"), make_file(home / "second")

    def seconds_to_revoke(grant, path):
        assert box.read(path) == OK
        start = time.monotonic()
        cgfence("revoke", box.name, grant, check=True)
        seconds = time.monotonic() - start
        assert box.read(path) == "EACCES"
        return seconds

    grant = allow(box, "--read", second)
    usual = seconds_to_revoke(allow(box, "--read", first), first)
    starts = loads.start_slow_compiles(cleanup, box, workspace)
    wait_until(lambda: daemon.helpers(COMPILE), "a compile to begin")
    # The compile may share the only CPU.
    assert seconds_to_revoke(grant, second) < max(4 * usual, 3)
    assert any(start.poll() is None for start in starts), "no load"
