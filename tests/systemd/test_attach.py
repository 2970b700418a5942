"""`attach` on systemd's units."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness.probe import OK, Probe
from harness.sandbox import make_policy
from harness.system import as_root, cgfence_json, make_file, run, wait_until

from machine import CGROUPS, SLOW, UNIT, cgroup_of, show, systemctl, unit_file

MANUAL = Path(__file__).parents[2] / "docs/systemd.md"
AGENT = """[Service]
User=dev
WorkingDirectory=/home/dev/project
PrivateTmp=yes
ProtectSystem=full
SystemCallFilter=@system-service
LoadCredential=host:/etc/hostname
Restart=always
ExecStartPre=/bin/sh try pre
ExecStart=/bin/sh try main
ExecReload=/bin/sh try reload
"""
# Its very first act is the forbidden one.
TRY = """if true <.env; then echo "$1 free"; else echo "$1 confined"; fi >>seen
[ "$1" != main ] || exec sleep 1000
"""
DROP_INS = Path("/run/systemd/system/agent.service.d")
# Waits until process 1 is its parent, as it is of the tasks that systemd prepares.
AS_ORPHAN = """[ "$1" = main ] || exit 0
( (until [ "$parent" = 1 ]; do read -r _ _ _ parent _ </proc/self/stat; done; {}) &)
exec sleep 1000
"""


def amend(*settings):
    make_file(DROP_INS / "more.conf", "\n".join(("[Service]", *settings, "")), "root")
    systemctl("daemon-reload")


def drop_in():
    """The one in the manual."""
    text = re.search(r"```ini\n(.*?ExecCondition.*?)```", MANUAL.read_text(), re.S)[1]
    return text.replace("/srv/app", "/home/dev/project")


@pytest.fixture
def agent(workspace, cleanup):
    """agent() gives what the unit's commands have seen so far."""
    make_file(workspace / "try", TRY)
    seen = make_file(workspace / "seen", "")
    make_file(DROP_INS / "cgfence.conf", drop_in(), "root")
    cleanup.callback(shutil.rmtree, DROP_INS)
    cleanup.enter_context(unit_file("agent.service", AGENT))
    cleanup.callback(systemctl, "stop", "agent")
    return lambda: seen.read_text().splitlines()


def test_a_scope(workspace, cleanup, events):
    probe = Probe("systemd-run", "--quiet", "--scope", "--unit=work", "--uid=dev", user="root",
                  cwd=workspace)
    cleanup.callback(probe.close)
    assert probe.read(".env") == OK
    folder = CGROUPS / cgroup_of(probe.pid).relative_to("/")
    policy = make_policy({"limits": {"pids": 25, "memory": "64M", "cpus": 1}})
    as_root("cgfence", "attach", folder, "--name", "work", "--user", "dev", "-p", policy,
            "--workspace", workspace)
    wait_until(lambda: show("work.scope", "TasksMax") == "25", "systemd to take the limits")
    systemctl("daemon-reload")
    assert [(folder / name).read_text() for name in ("memory.max", "pids.max", "cpu.max")] == [
        f"{64 << 20}\n", "25\n", "100000 100000\n"]
    assert (probe.read(".env"), probe.read("README")) == ("EACCES", OK)
    probe.close()
    events.wait_for(type="stop", sandbox="work")


def test_a_unit_is_confined_from_each_start(agent, events):
    start = ["pre confined", "main confined"]
    systemctl("start", "agent")
    wait_until(lambda: agent() == start, "the start")
    systemctl("restart", "agent")
    wait_until(lambda: agent() == start * 2, "the restart")
    systemctl("kill", "--signal=KILL", "agent")
    wait_until(lambda: agent() == start * 3, "the restart after a crash")
    systemctl("restart", UNIT)
    systemctl("reload", "agent")
    assert agent() == start * 3 + ["reload confined"]
    assert [each["name"] for each in cgfence_json("ps")] == ["agent"]
    assert show("agent", "ActiveState") == "active"
    events.wait_for(type="denial", sandbox="agent", target="/home/dev/project/.env")
    assert not [each for each in events.matching(type="denial") if "systemd" in each["exe"]]


def test_a_unit_that_cannot_be_confined_does_not_start(agent, cleanup):
    systemctl("mask", "--runtime", "--now", UNIT)
    cleanup.callback(systemctl, "start", UNIT)
    cleanup.callback(systemctl, "unmask", "--runtime", UNIT)
    assert run("systemctl", "start", "agent", user="root", timeout=SLOW).returncode != 0
    assert agent() == []


@pytest.mark.parametrize("shell", ["", "exec ./systemd-executor -c"], ids=["fork", "namesake"])
def test_an_orphan_is_not_taken_for_systemds_own_child(agent, workspace, shell):
    shutil.copy("/bin/sh", workspace / "systemd-executor")
    attempt = "if true <.env; then echo free; else echo confined; fi >>seen"
    make_file(workspace / "try", AS_ORPHAN.format(f"{shell or 'eval'} '{attempt}'"))
    systemctl("start", "agent")
    assert wait_until(agent, "the orphan's attempt") == ["confined"]


def test_running_systemds_own_program_earns_nothing(agent, workspace, events):
    program = max(Path("/lib/systemd").glob("systemd-executor"), default="/lib/systemd/systemd")
    # The loader opens its log from within that program.
    make_file(workspace / "try", AS_ORPHAN.format(
        "export LD_DEBUG=files; "
        f"LD_DEBUG_OUTPUT=$PWD/log {program} --version; "
        f"LD_DEBUG_OUTPUT=/home/dev/elsewhere/log exec {program} --version"))
    systemctl("start", "agent")
    denial = events.wait_for(type="denial", sandbox="agent", exe=os.path.realpath(program),
                             op="create")
    assert denial["target"].startswith("/home/dev/elsewhere/log.")
    assert list(workspace.glob("log.*")) and not list(Path("/home/dev/elsewhere").glob("log.*"))


def test_a_command_named_like_the_executor_is_confined(agent, workspace):
    shutil.copy("/bin/sh", workspace / "systemd-executor")
    amend("ExecStart=", f"ExecStart={workspace}/systemd-executor try main")
    systemctl("start", "agent")
    wait_until(lambda: len(agent()) == 2, "the start")
    assert agent() == ["pre confined", "main confined"]


def test_exec_rules_hold_for_the_command_but_not_for_systemd(agent, events):
    policy = make_policy({"exec": {"allow": ["/bin/sh", "/bin/sleep"]}})
    make_file(DROP_INS / "cgfence.conf", drop_in().replace("--user", f"-p {policy} --user"), "root")
    amend("ExecReload=", "ExecReload=/bin/true")
    systemctl("start", "agent")
    wait_until(lambda: agent() == ["pre confined", "main confined"], "the start")
    assert run("systemctl", "reload", "agent", user="root", timeout=SLOW).returncode != 0
    events.wait_for(type="denial", sandbox="agent", op="exec", target="/usr/bin/true")


def test_a_task_that_systemd_prepares_is_out_of_reach(agent, cleanup):
    output = make_file("/run/agent-output", "", "root")
    cleanup.callback(output.unlink)
    amend(f"StandardOutput=append:{output}")
    systemctl("start", "agent")
    wait_until(lambda: len(agent()) == 2, "the start")
    insider = Probe(user="root")
    cleanup.callback(insider.close)
    (CGROUPS / "system.slice/agent.service/cgroup.procs").write_text(str(insider.pid))

    # The next command is held up in systemd's hands, until its output has a reader.
    output.unlink()
    os.mkfifo(output)
    systemctl("reload", "--no-block", "agent")
    held = wait_until(lambda: int(show("agent", "ControlPID")), "the reload")
    assert cgroup_of(held) == cgroup_of(insider.pid)
    for pid, reached in ((int(show("agent", "MainPID")), True), (held, False)):
        assert (insider.write(f"/proc/{pid}/mem") == OK) == reached
        assert (insider.attempt("kill", pid, 0) == OK) == reached
    with open(output):
        wait_until(lambda: "reload confined" in agent(), "the reload")
