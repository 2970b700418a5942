"""Where `run` puts a sandbox in systemd's tree, and that it stays there."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path
from socket import SOCK_DGRAM
from subprocess import PIPE

import pytest

from harness.network import LISTED, UNLISTED, connect, send
from harness.probe import OK
from harness.sandbox import make_policy
from harness.system import (PATIENCE, as_root, cgfence, cgfence_json, make_file, run, spawn,
                            wait_until)

from machine import (CGROUPS, LOGIN, UNIT, as_service, cgroup_of, logged_in, show, status_of,
                     systemctl, unit_file)

BUSES = ("/run/dbus/system_bus_socket", "/run/user/1000/bus", "/run/user/1000/systemd/private")


def scope_of(box):
    return box.cgroup.parent.name


def origin_of(box):
    """The cgroup of its `cgfence run`."""
    return cgroup_of(status_of(box.pid)["PPid"])


def has_no_scope():
    return not systemctl("list-units", "--all", "--no-legend", "cgfence-*.scope")


def holders():
    return int(run("pgrep", "--count", "--exact", "cgfence-holder", user="root").stdout)


@contextmanager
def slow_reload():
    """systemd answers nobody while it waits for a generator."""
    gate = Path("/run/gate")
    generator = make_file("/etc/systemd/system-generators/slow",
                          f"#!/bin/sh\n>{gate}\nwhile [ -e {gate} ]; do sleep 0.2; done\n",
                          "root", 0o755)
    with spawn("systemctl", "daemon-reload", user="root"):
        try:
            wait_until(gate.exists, "the generator")
            yield
        finally:
            generator.unlink()
            gate.unlink()


def test_a_login_gets_a_delegated_scope_in_its_slice(box):
    sandbox, = cgfence_json("ps")
    name = f"cgfence-{sandbox['id']}"
    assert box.cgroup == CGROUPS / f"user.slice/user-1000.slice/{name}.scope/{name}"
    assert show(scope_of(box), "Delegate", "ActiveState") == ["yes", "active"]
    assert (box.cgroup.parent / "cgroup.procs").read_text() == ""
    assert origin_of(box).match("session-*.scope")
    assert (box.read(".env"), box.read("README")) == ("EACCES", OK)
    assert "_1000" in as_root("busctl", "call", "org.freedesktop.login1", "/org/freedesktop/login1",
                              "org.freedesktop.login1.Manager", "GetUserByPID", "u", box.pid)
    assert box.close() == 0
    wait_until(has_no_scope, "the scope to go")


def test_it_outlasts_reloads_and_restarts_of_both(sandbox):
    box = sandbox(policy={"limits": {"memory": "64M", "pids": 20, "cpus": 1}})
    place = box.cgroup
    for command in (["daemon-reload"], ["daemon-reexec"], ["restart", UNIT], ["reload", UNIT]):
        systemctl(*command)
        assert box.cgroup == place
        assert (box.read(".env"), box.read("README")) == ("EACCES", OK)
    assert [(place / name).read_text() for name in ("memory.max", "pids.max", "cpu.max")] == [
        f"{64 << 20}\n", "20\n", "100000 100000\n"]
    assert sandbox().read("README") == OK
    as_root("cgfence", "detach", box.name)
    assert box.cgroup == place.parent and box.read(".env") == OK


def test_a_sandbox_ends_with_its_session(box, events):
    assert show(scope_of(box), "BindsTo") == origin_of(box).name
    box.spawn()
    systemctl("stop", origin_of(box).name)
    events.wait_for(type="stop", sandbox=box.name)
    wait_until(has_no_scope, "the scope to go")


def test_from_a_unit_of_the_users_own_manager(sandbox):
    box = sandbox(through=(*LOGIN, "systemd-run", "--user", "--scope", "--quiet",
                           "--property=TasksMax=40"))
    assert "user@1000.service" in origin_of(box).parts
    assert box.cgroup.parent.parent.name == "user-1000.slice"
    assert show(scope_of(box), "TasksMax") == "40"
    assert (box.read(".env"), box.read("README")) == ("EACCES", OK)


@pytest.mark.parametrize("flags", [(), ("--audit",)], ids=["enforce", "audit"])
def test_no_manager_can_be_asked_from_inside(sandbox, standing_login, flags):
    box = sandbox(*flags)
    for bus in BUSES:
        assert (connect(box, bus), connect(standing_login, bus)) == ("EACCES", OK)
        denial = box.denial(target=bus)
        assert denial["verdict"] == "denied"
        assert ("network.sockets" if flags else "Careful") in denial["hint"]
    assert connect(box, "/run/systemd/journal/stdout") == (OK if flags else "EACCES")
    assert box.write(CGROUPS / "user.slice/user-1000.slice/user@1000.service/cgroup.procs") != OK
    leave = ("systemd-run", "--user", "--scope", "--quiet", "echo", "moved")
    assert logged_in(*leave).stdout == "moved\n"
    assert logged_in("cgfence", "run", *flags, "--", *leave).stdout == ""


def test_a_listed_bus_is_open_in_audit_mode(sandbox):
    box = sandbox("--audit", policy={"network": {"sockets": [BUSES[1]]}})
    assert [connect(box, bus) for bus in BUSES] == ["EACCES", OK, "EACCES"]


def test_audit_mode_knows_a_managers_socket_under_any_name(sandbox, standing_login, cleanup):
    renamed = "/run/user/1000/plain"
    os.rename(BUSES[2], renamed)
    cleanup.callback(os.rename, renamed, BUSES[2])
    assert (connect(sandbox("--audit"), renamed), connect(standing_login, renamed)) == (
        "EACCES", OK)


def test_audit_mode_keeps_varlink_closed(sandbox, standing_login, cleanup):
    """systemd 252 has misspelt one of these names."""
    units = {"varlink.socket": "/run/systemd/io.systemd.Test", "plain.socket": "/run/systemd/plain"}
    for name, path in units.items():
        cleanup.enter_context(unit_file(name, f"[Socket]\nListenStream={path}\nAccept=yes\n"))
        cleanup.enter_context(unit_file(name.replace(".socket", "@.service"),
                                        "[Service]\nExecStart=/bin/true\n"))
        cleanup.callback(systemctl, "stop", name)
    systemctl("start", *units)
    box = sandbox("--audit")
    found = [path for folder in ("/run/systemd", "/run/user/1000/systemd")
             for path in Path(folder).glob("io.system*") if connect(standing_login, path) == OK]
    assert any(path.suffix == ".ManagedOOM" for path in found) and len(found) > 1
    for path in found:
        assert connect(box, path) == "EACCES", path
        assert box.denial(target=path)["verdict"] == "denied"
    assert connect(box, units["plain.socket"]) == OK


@pytest.mark.parametrize("flags", [(), ("--audit",)], ids=["enforce", "audit"])
def test_process_1_is_asked_about_accounts_only_if_listed(sandbox, flags):
    accounts = "/run/systemd/userdb/io.systemd.DynamicUser"
    box = sandbox(*flags)
    assert connect(box, accounts) == "EACCES"
    assert box.finish() == []
    assert connect(sandbox(*flags, policy={"network": {"sockets": [accounts]}}), accounts) == OK


def test_a_nested_run_stays_in_its_parent(workspace):
    output = logged_in("cgfence", "run", "--", "cgfence", "run", "--", "cat", "/proc/self/cgroup",
                       check=True).stdout
    assert Path(output.strip()).match("user-1000.slice/cgfence-*.scope/cgfence-*/cgfence-*")


def test_a_service_passes_on_its_limits_and_filters(sandbox):
    _, through = as_service("MemoryMax=200M", "MemoryHigh=100M", "MemorySwapMax=0", "TasksMax=30",
                            "CPUQuota=150%", f"IPAddressDeny={UNLISTED}")
    box = sandbox("--host", f"{LISTED}:9", "--host", f"{UNLISTED}:9", through=through)
    assert box.cgroup.parent.parent == CGROUPS / "system.slice"
    assert show(scope_of(box), "MemoryMax", "MemoryHigh", "MemorySwapMax", "TasksMax",
                "CPUQuotaPerSecUSec") == [str(200 << 20), str(100 << 20), "0", "30", "1.500000s"]
    assert [send(box, (host, 9), SOCK_DGRAM) for host in (LISTED, UNLISTED)] == [OK, "EPERM"]


def test_a_delegated_service_keeps_its_sandboxes(sandbox):
    name, through = as_service("Delegate=yes")
    assert sandbox(through=through).cgroup.parent == CGROUPS / "system.slice" / name
    refused = run(*as_service("Delegate=yes")[1], "cgfence", "run", "-p",
                  make_policy({"limits": {"pids": 20}}), "--", "true", user="root")
    assert refused.returncode == 125 and "Move them to a child cgroup" in refused.stderr


def test_nothing_runs_when_systemd_cannot_be_asked(workspace, cleanup):
    private, aside = "/run/systemd/private", "/run/systemd/aside"
    script = "echo ready; read go; exec cgfence run -- touch ran"
    late = cleanup.enter_context(spawn(*LOGIN, "sh", "-c", script, user="root", text=True,
                                       stdin=PIPE, stdout=PIPE, stderr=PIPE))
    assert late.stdout.readline() == "ready\n"
    os.rename(private, aside)
    cleanup.callback(os.rename, aside, private)
    assert "systemd did not make a scope" in late.communicate("\n", PATIENCE)[1]
    assert late.returncode == 125 and not (workspace / "ran").exists()


def test_a_slow_systemd_holds_up_nobody_else(workspace, cleanup):
    script = "echo ready; read go; cgfence run -- touch left & echo $!; cgfence run -- touch ran"
    late = cleanup.enter_context(spawn(*LOGIN, "sh", "-c", script, user="root", text=True,
                                       stdin=PIPE, stdout=PIPE))
    assert late.stdout.readline() == "ready\n"
    with slow_reload():
        late.stdin.write("\n")
        late.stdin.flush()
        wait_until(lambda: holders() == 2, "both to wait for systemd")
        os.kill(int(late.stdout.readline()), signal.SIGKILL)
        assert cgfence("status").returncode == 0 and holders() == 2
    assert late.wait(PATIENCE) == 0
    assert (workspace / "ran").exists() and not (workspace / "left").exists()
    wait_until(lambda: holders() == 0 and has_no_scope(), "what was made for both to go")


def test_a_refused_start_leaves_no_scope(workspace):
    assert logged_in("cgfence", "run", "--name", "no good", "--", "true").returncode == 125
    wait_until(lambda: holders() == 0 and has_no_scope(), "the scope to go")
