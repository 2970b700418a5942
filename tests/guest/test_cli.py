"""The commands that look at and manage sandboxes."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.sandbox import make_policy
from harness.system import PATIENCE, cgfence, cgfence_json, make_file, make_link, spawn


@pytest.fixture
def cgroup(cleanup):
    path = Path("/sys/fs/cgroup/cli-test")
    path.mkdir()
    cleanup.callback(path.rmdir)
    return path


def names(**options):
    return [sandbox["name"] for sandbox in cgfence_json("ps", **options)]


def test_ps_and_stop(sandbox):
    box = sandbox("--purpose", "fix \033[2J it")
    listed, = [entry for entry in cgfence_json("ps") if entry["name"] == box.name]
    assert (listed["pid"], listed["command"], listed["owner"]) == (box.pid, ["probe"], 1000)
    heading, *rows = map(str.split, cgfence("ps", check=True).stdout.splitlines())
    row, = [dict(zip(heading, row)) for row in rows if row[0] == box.name]
    assert (row["OWNER"], row["POLICY"], row["WORKSPACE"]) == ("dev", "base", "~/project")
    assert "fix \\x1b[2J it" in cgfence("show", box.name, check=True).stdout

    assert box.name in names(user="root") and box.name not in names(user="other")
    assert cgfence("stop", box.name, user="other").returncode == 1
    assert cgfence("stop", box.name).returncode == 0
    assert box.process.wait(PATIENCE) == 137
    assert cgfence("show", box.name).returncode == 1


def test_show_states_the_boundary(sandbox):
    box = sandbox("--host", "192.0.2.4:2222", "--read", "../elsewhere",
                  policy={"network": {"listen": [8080], "deny": ["192.0.2.0/30:*"]}})
    text = cgfence("show", box.name, check=True).stdout
    order = ["Can edit", "~/project", "Can read", "~/elsewhere", "Can reach", "192.0.2.4:2222",
             "8080", "Protected", "Denied", ".env", "Hidden", "~/.ssh", "192.0.2.0/30:*"]
    rest = text
    for words in order:
        assert words in rest, text
        rest = rest.partition(words)[2]
    assert len(text.splitlines()) < 45
    assert "base.yaml:" in cgfence("show", "--all", box.name, check=True).stdout
    rules = cgfence_json("show", box.name)[0]["rules"]
    assert ("connect", "192.0.2.4:2222", "--host") in [
        (rule["kind"], rule["target"], rule["origin"]) for rule in rules]


def test_what_works_inside(shell):
    output = shell("""
        cgfence show --json
        cgfence explain --json read ~/elsewhere/notes
        cgfence check --json base
        for words in ps status "stop inner" events "allow inner --read /" watch; do
            cgfence $words 2>&1 || echo "exit $?"
        done""", "--name", "inner", "--read", "~/elsewhere").splitlines()
    shown, explained, checked = map(json.loads, output[:3])
    assert (shown["name"], explained["allowed"], checked["valid"]) == ("inner", True, True)
    assert all("inside a sandbox" in line for line in output[3::2])
    assert output[4::2] == ["exit 1"] * 6


def test_check(workspace):
    make_file(workspace / "good.yaml", "version: 1\n")
    make_file(workspace / "bad.yml", "version: 1\nfiles:\n  raed: [x]\n")
    assert cgfence("check", "base", "good.yaml", cwd=workspace).returncode == 0
    result = cgfence("check", "bad.yml", "good.yaml", cwd=workspace)
    assert (result.returncode, result.stdout) == (1, "good.yaml: valid\n")
    assert result.stderr.startswith(f"{workspace}/bad.yml:3:3: ")
    result = cgfence("check", "--json", "-p", "good.yaml", "--host", "1.2.3:x", cwd=workspace)
    assert result.returncode == 1 and not json.loads(result.stdout)["valid"]


def test_explain(workspace):
    def explain(*words):
        result = cgfence("explain", *words, cwd=workspace)
        return result.returncode, result.stdout

    status, text = explain("read", "~/.ssh/id_ed25519")
    assert status == 1 and all(part in text for part in ("hide ~/.ssh", "base.yaml:", "ENOENT"))
    assert explain("write", "src/main.c")[0] == 0
    assert explain("rename", ".env", "plain")[0] == 1
    assert explain("connect", "192.0.2.4:22")[0] == 1
    assert explain("connect", "192.0.2.4:22", "--host", "192.0.2.4:22")[0] == 0
    assert explain("-p", "no-such-policy", "read", "README") == (2, "")
    answer = json.loads(explain("--json", "--audit", "read", ".env")[1])
    assert (answer["verdict"], answer["errno"]) == ("would-deny", "EACCES")


def test_events_follow_across_a_restart(box, daemon, home, cleanup):
    follower = spawn("cgfence", "events", "--json", "--follow", "--sandbox", box.name,
                     stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    cleanup.enter_context(follower)
    cleanup.callback(follower.kill)
    lines = [follower.stdout.readline()]
    assert box.read(home / "elsewhere/notes") == "EACCES"
    lines.append(follower.stdout.readline())
    daemon.stop()
    assert box.read(make_file(home / "a\nb")) == "EACCES"
    daemon.start()
    box.finish()
    while json.loads(lines[-1])["type"] != "stop":
        lines.append(follower.stdout.readline())

    assert [json.loads(line)["type"] for line in lines] == ["start", "denial", "denial", "stop"]
    assert "".join(lines) == cgfence("events", "--json", "--sandbox", box.name).stdout
    assert {line.rstrip("\n") for line in lines} <= set(box.log.lines)
    text = cgfence("events", "--sandbox", box.name, "--since", "10m", check=True).stdout
    assert f"{box.name} denied probe[{box.pid}] Blocked" in text and "~/a\\x0ab" in text
    assert cgfence_json("events", "--since", "2999-01-01") == []
    assert box.name not in cgfence("events", user="other", check=True).stdout


@pytest.mark.parametrize("user", ["dev", "root"])
def test_reload(sandbox, home, user):
    notes = home / "elsewhere/notes"
    box = sandbox(policy={})
    assert box.read(notes) == "EACCES"
    make_policy({"files": {"read": ["~/elsewhere"]}}, box.policy_file)
    assert f"Reloaded {box.name}." in cgfence("reload", user=user, check=True).stdout
    assert box.read(notes) == "OK"

    make_policy("version: 1\nfiels: {}\n", box.policy_file)
    result = cgfence("reload", box.name, user=user)
    assert result.returncode == 1 and "keeps its old policy" in result.stderr
    assert (box.read(notes), box.read(make_file(home / "diary"))) == ("OK", "EACCES")
    assert cgfence("explain", "--sandbox", box.name, "read", notes).returncode == 0


def test_root_reloads_with_the_owners_rights(sandbox, home):
    policy = make_file(home / "mine.yaml", "version: 1\n")
    box = sandbox("-p", policy)
    policy.unlink()
    make_link(policy, make_file("/run/root-only.yaml", "root_secret: 1\n", "root", 0o600))
    result = cgfence("reload", "--json", box.name, user="root")
    assert result.returncode == 1
    assert "Permission denied" in json.loads(result.stdout)["error"]
    assert not [path for path in home.rglob("*") if path.lstat().st_uid != 1000]


def test_attach_and_detach(cgroup, outsider, workspace, home):
    notes = home / "elsewhere/notes"
    (cgroup / "cgroup.procs").write_text(str(outsider.pid))
    attach = ("attach", "--name", "held", "--user", "dev", "--workspace", workspace)
    assert cgfence(*attach, cgroup).returncode == 1
    assert cgfence(*attach, "/tmp", user="root").returncode == 2
    assert cgfence("attach", cgroup, "--user", "nobody-at-all", user="root").returncode == 2
    # The confined user has no say in what `base` means.
    make_file(home / ".config/cgfence/policies/base.yaml",
              "version: 1\nextends: []\nfiles: {read: [/]}\n")

    result = cgfence(*attach, cgroup, user="root", check=True)
    try:
        assert "TMPDIR" in result.stderr
        assert (outsider.read(notes), outsider.read(workspace / "README")) == ("EACCES", "OK")
        assert not [path for path in home.rglob("*") if os.lstat(path).st_uid != 1000]
        assert "attached" in cgfence("ps").stdout
        assert cgfence("reload", "held").returncode == 1
        assert cgfence("reload", "held", user="root").returncode == 0
        assert cgfence("detach", "held").returncode == 1
        assert cgfence("unload", user="root").returncode == 1
        assert outsider.read(notes) == "EACCES"
    finally:
        cgfence("detach", "held", user="root", check=True)
    assert outsider.read(notes) == "OK"
