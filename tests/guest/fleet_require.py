"""`require`. `make test-ceiling` runs these."""

import os
import shutil
from pathlib import Path

from harness.probe import OK
from harness.system import cgfence, make_file, make_folder, make_link, run, spawn, wait_until
from harness.terminal import Terminal


def program(path):
    make_folder(path.parent)
    return shutil.copy("/bin/true", path)


def test_every_way_to_name_a_program(admin, outsider, box, home, workspace):
    versioned = program(workspace / "versions/2.1")
    make_link(home / ".local/bin/agent", versioned)
    script = make_file(workspace / "tools/helper", "#!/bin/sh\n", mode=0o755)
    exact, free = program(workspace / "exact"), program(workspace / "agents")
    alias = make_link(workspace / "alias", exact)
    admin.settings({"require": ["agent", "~/project/tools/*", str(exact)]})
    listed = [home / ".local/bin/agent", "../.local/bin/agent", script, "tools/helper", exact,
              "./exact", alias, "tools/../exact"]
    assert [outsider.execute(path) for path in listed] == ["EACCES"] * len(listed)
    assert [box.execute(path) for path in listed] == [OK] * len(listed)
    assert outsider.execute(free) == outsider.read(exact) == OK
    # Its stated limit.
    assert outsider.execute(shutil.copy(exact, workspace / "copy")) == OK
    admin.settings(None)
    assert [outsider.execute(path) for path in listed] == [OK] * len(listed)


def test_the_user_is_told_and_the_hint_works(admin, workspace, events):
    agent = program(workspace / "my agent\x1b[2J")
    admin.settings({"require": ["my agent*"]})
    assert run("sh", "-c", '"$0"', agent).returncode == 126
    hint = events.wait_for(type="denial", op="exec")["hint"]
    run("bash", "-c", hint, cwd=workspace, check=True)
    shown = cgfence("events", "--since", "1m", check=True).stdout
    assert "it may start only in a sandbox" in shown and "\x1b" not in shown
    assert "my agent" not in cgfence("events", user="other", check=True).stdout
    assert "Only in a sandbox: my agent*" in cgfence("status", check=True).stdout


def test_it_holds_for_root_on_new_mounts_and_without_the_daemon(admin, unconfined, daemon, mount,
                                                                home, events):
    admin.settings({"require": ["agent"]})
    agent = program(mount(home / "fresh", "-t", "tmpfs", "none") / "agent")
    alias = make_link(home / "alias", agent)
    probe = unconfined(user="root")
    cgfence("status", check=True)
    assert probe.execute(alias) == "EACCES"
    # One that is still being worded when the daemon is killed is only counted.
    events.wait_for(rule="require agent")
    daemon.kill()
    assert [probe.execute(alias) for _ in range(5)] == ["EACCES"] * 5
    assert probe.execute("/bin/true") == OK
    daemon.start()
    wait_until(lambda: sum(event["count"] for event in events.matching(
        rule="require agent")) == 6, "every refusal to be counted")


def test_a_list_that_would_lock_everyone_out_is_refused(admin, outsider, workspace):
    agent = program(workspace / "agent")
    admin.settings({"require": ["agent"]})
    # Git's wrapper runs only in sandboxes, where `require` refuses nothing.
    own = [path.name for path in Path("/usr/local/libexec/cgfence").glob("cgfence-*")
           if not path.name.startswith("cgfence-git")]
    assert "cgfence-sink" in own
    # The daemon starts its programs by their descriptors.
    for entry in "/usr/bin", "bash", *own, "*-gateway", "/proc/self":
        refusal = admin.settings({"require": [entry]}, check=False)
        assert refusal.returncode == 1 and "name the agent alone" in refusal.stderr
    assert outsider.execute(agent) == "EACCES" and os.system("true") == 0


def test_the_terminal_says_why_and_what_to_type(admin, workspace, cleanup):
    program(workspace / "agent\x1b[2J")
    admin.settings({"require": ["agent*"]})
    terminal = Terminal(workspace)
    cleanup.callback(terminal.tmux, "kill-server")
    terminal.enter("./agent*")
    terminal.expect("Start it with: cgfence run -- ")
    screen = terminal.screen()
    assert "Permission denied" in screen and "it may start only in a sandbox" in screen
    terminal.enter(screen.rpartition("Start it with: ")[2] + "; echo status $?")
    terminal.expect("status 0")


def test_without_a_terminal_the_desktop_says_it(admin, workspace, cleanup, home):
    folder, calls = make_folder(Path("/run/user/1000")), home / "calls"
    cleanup.callback(shutil.rmtree, folder)
    bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus"}
    for command, sign in [
            (["dbus-daemon", "--session", "--address", *bus.values()], folder / "bus"),
            (["/usr/bin/python3", "-m", "dbusmock", "-t", "notification_daemon", "-l", calls],
             calls)]:
        process = cleanup.enter_context(spawn(*command, env=bus))
        cleanup.callback(process.terminate)
        wait_until(sign.exists, command[0], 120)
    agent = program(workspace / "agent")
    admin.settings({"require": ["agent"]})
    wait_until(lambda: run("setsid", "-w", agent).returncode == 126
               and f"Start it with: cgfence run -- {agent}" in calls.read_text(), "a notification")
