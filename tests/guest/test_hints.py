"""Following a hint gets past that refusal and opens nothing else. Risky ones carry a warning."""

import os
import re
import shlex
from socket import AF_INET, SOCK_STREAM

import pytest

from harness.git import Shell
from harness.names import name_server
from harness.network import LISTED, THIS_HOST, connect, serve
from harness.probe import OK
from harness.sandbox import make_policy
from harness.system import cgfence, cgfence_json, make_file, run, spawn, wait_until
from harness.terminal import Terminal

DATABASE = "/home/dev/db/.s.PGSQL.5432"
# What is refused, the flag that has to be suggested, and what has to stay refused after it.
ACTS = {
    "a listing": ("ls ..", "--list /home/dev", "cat ../diary"),
    "a file": ("cat ../diary", "--read /home/dev/diary", "echo >>../diary"),
    "a program": ("../tools/true", "--read /home/dev/tools/true", "ls ../tools"),
    "an odd name": ("cat ../\"it's *\"", "--read \"/home/dev/it's *\"", "cat ../\"it's 2\""),
    "a cache": ("mktemp -p ~/.cache/cc/tmp", "--write /home/dev/.cache/cc", "mkdir ~/.cache/b"),
    "a random name": ("echo >../out/a.$$$RANDOM$$", "--write /home/dev/out", "echo >../a"),
    "an address": (f": >/dev/tcp/{LISTED}/2222", f"--host {LISTED}:2222",
                   f": >/dev/tcp/{LISTED}/2223"),
    "a socket": (f"socat -u /dev/null UNIX:{DATABASE}", f"--socket {DATABASE}", "ls ../db"),
    "a secret": ("cat .env", "--grant-read /home/dev/project/.env", "cat svc/.env || echo >>.env"),
    "a setting": ("echo >>.mcp.json", "--grant-write /home/dev/project/.mcp.json",
                  "echo >svc/.mcp.json"),
}


@pytest.fixture
def lived_in(home, workspace, servers):
    for name in ("diary", "it's *", "it's 2", "out/a", "db/a", ".cache/cc/tmp/a",
                 "project/svc/.env", "project/.mcp.json"):
        make_file(home / name)
    make_file(home / "tools/true", "#!/bin/sh\n", mode=0o755)
    servers.local(DATABASE)
    os.chown(DATABASE, 1000, 1000)
    for port in (2222, 2223):
        servers.remote((LISTED, port))
    return workspace


def suggested_flags(errors):
    line, = re.findall(r"(?:allow that|next time): (.*)", errors)
    return run("bash", "-c", f"printf '%s\\n' {line}", check=True).stdout.splitlines()


@pytest.mark.parametrize("act", ACTS)
def test_the_closing_line_leads_past_it_and_no_further(act, lived_in):
    command, flag, closed = ACTS[act]
    first = cgfence("run", "bash", "-c", command, cwd=lived_in)
    assert first.returncode != 0
    assert suggested_flags(first.stderr) == shlex.split(flag), first.stderr
    assert ("Careful" in first.stderr) == flag.startswith("--grant-")
    second = cgfence("run", *shlex.split(flag), "bash", "-c",
                     f"({command}) >/dev/null; echo $?; ({closed}) || echo closed", cwd=lived_in)
    assert second.stdout == "0\nclosed\n", second.stderr


def follow(denial):
    run("bash", "-c", denial["hint"], check=True)


def test_a_live_hint_is_a_grant(lived_in, sandbox, home, servers):
    box = sandbox()
    assert box.attempt("open", home, os.O_DIRECTORY) == "EACCES"
    follow(box.denial(target=str(home)))
    assert box.attempt("open", home, os.O_DIRECTORY) == OK and box.read(home / "diary") == "EACCES"

    assert connect(box, DATABASE) == "EACCES"
    follow(box.denial(target=DATABASE))
    assert connect(box, DATABASE) == OK

    servers.local("\0service")
    assert connect(box, "\0service") == "EACCES"
    assert box.denial(target="@service")["hint"].startswith("Careful: ")
    warned = cgfence("allow", box.name, "--socket", "@service", check=True)
    assert "Careful: " in warned.stderr and connect(box, "\0service") == OK

    def is_reachable(port):
        caller = servers.socket(AF_INET, SOCK_STREAM, remote=True)
        caller.settimeout(1.5)
        return caller.connect_ex((THIS_HOST, port)) == 0
    ports = [serve(box, ("0.0.0.0", 0))[1][1] for _ in range(2)]
    assert not is_reachable(ports[0])
    follow(box.denial(access="listen"))
    assert [is_reachable(port) for port in ports] == [True, False]
    cgfence("revoke", box.name, cgfence_json("show", box.name)[0]["grants"][-1]["id"], check=True)
    assert not is_reachable(ports[0])


def test_a_grant_to_list_lifts_no_restriction(sandbox, workspace):
    box = sandbox(policy={"files": {"deny": ["src"]}})
    cgfence("allow", box.name, "--list", workspace / "src", check=True)
    assert box.read("src/main.c") == "EACCES"
    cgfence("allow", box.name, "--read", workspace / "src", check=True)
    assert box.read("src/main.c") == OK


def test_a_blocked_ssh_fetch_names_its_port(workspace):
    with name_server({"code.test": [LISTED]}):
        errors = cgfence("run", "git", "ls-remote", "git@code.test:a", cwd=workspace).stderr
        assert suggested_flags(errors) == ["--host", "code.test:22"]
        errors = cgfence("run", "curl", "https://code.test", cwd=workspace).stderr
        assert suggested_flags(errors) == ["--host", "code.test"]


def test_the_model_is_offered_nothing_risky(lived_in, home):
    make_file(home / "elsewhere/deploy.pem")
    script = f"""exec 2>/dev/null; cat ~/.ssh/id_ed25519 .env ../elsewhere/deploy.pem
        echo >>~/.bashrc; echo >~/.xprofile; (: >/dev/tcp/{LISTED}/8080)
        cat ../diary; cgfence why"""
    result = cgfence("run", "bash", "-c", script, cwd=lived_in,
                     env={"https_proxy": f"http://{LISTED}:8080"})
    assert result.stdout.count("closed on purpose") == 6, result.stdout
    assert re.findall(r"--\w+ \S+", result.stdout) == [f"--read {home}/diary", "--reason 'what"]
    assert "Careful: what the policy hides" in result.stderr
    assert f"read {home}/.ssh" not in result.stderr


def test_dropped_variables_are_named(workspace, sandbox):
    secrets = {"NPM_TOKEN": "hunter2", "OTHER_TOKEN": "hunter3"}
    said = cgfence("run", "--env", "NPM_TOKEN", "sh", "-c",
                   "echo $NPM_TOKEN$OTHER_TOKEN; cgfence why",
                   cwd=workspace, env=secrets, check=True).stdout
    assert said.startswith("hunter2\n")
    assert said.endswith(": OTHER_TOKEN. To keep one, start the sandbox with --env NAME.\n")
    box = sandbox(env=secrets)
    cgfence("reload", box.name, check=True)
    assert cgfence_json("show", box.name)[0]["dropped"] == list(secrets)
    shown = cgfence("show", box.name).stdout
    assert "NPM_TOKEN, OTHER_TOKEN. To keep" in shown and "hunter" not in shown
    refused = cgfence("run", "--env", "A=hunter4", "true", cwd=workspace)
    assert refused.returncode == 125 and "hunter4" not in refused.stderr


def test_a_quiet_denial_is_shown_if_the_command_fails(workspace, home):
    flags = ("-p", make_policy({"quiet": ["~/elsewhere"]}), "sh", "-c")
    for status, is_shown in (0, False), (1, True):
        result = cgfence("run", *flags, f"cat ../elsewhere/notes; exit {status}", cwd=workspace)
        assert ("Blocked: reading ~/elsewhere/notes" in result.stderr) == is_shown


def test_a_request_reaches_the_desktop_and_is_answered_later(workspace, home, cleanup):
    bus, heard = f"unix:path={home}/bus", make_file(home / "heard", "")
    cleanup.callback(spawn("dbus-daemon", "--session", "--nofork", f"--address={bus}").kill)
    wait_until((home / "bus").exists, "the bus")
    session = {"DBUS_SESSION_BUS_ADDRESS": bus}
    cleanup.callback(spawn("/usr/bin/python3", "-m", "dbusmock", "--template",
                           "notification_daemon", "--logfile", heard, env=session).kill)
    wait_until(lambda: run("notify-send", "ready", env=session).returncode == 0, "the server")
    planted = make_file(workspace / "bin/notify-send", f"#!/bin/sh\ntouch {home}/ran\n", mode=0o755)
    shell = Shell(workspace, ["-q"],
                  env=session | {"PATH": f"{planted.parent}:/usr/local/bin:/usr/bin"})
    cleanup.callback(shell.close)
    assert shell.attempt("cgfence request --wait 1s --read ../elsewhere/notes "
                         "--reason '<b>docs'").status == 2
    body = "asks to read ~/elsewhere/notes. It says: &lt;b&gt;docs"
    wait_until(lambda: body in heard.read_text(), "the notification")
    assert not (home / "ran").exists()

    terminal = Terminal(home)
    cleanup.callback(terminal.tmux, "kill-server")
    terminal.enter("cgfence watch")
    terminal.expect("read ~/elsewhere/notes?")
    terminal.keys("f")
    terminal.expect("read ~/elsewhere?")
    terminal.keys("t")
    terminal.expect("this task.")
    assert "may now read ~/elsewhere." in shell.do("cgfence hook claude")
    assert shell.do("ls ../elsewhere") == "notes"
    shell.attempt("cgfence request --wait 1s --read ~/.ssh --reason keys")
    terminal.expect("Careful: what the policy hides")
