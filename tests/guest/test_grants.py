"""allow, revoke, request, why and hook; --ttl; and `run` inside a sandbox."""

import json
import subprocess

import pytest

from harness.sandbox import make_checkout, make_policy
from harness.system import PATIENCE, cgfence, cgfence_json, make_file, make_link, spawn, wait_until


def allow(box, *flags):
    return cgfence("allow", box.name, *flags, check=True).stdout.strip()


def test_allow_and_revoke(box, home, workspace, events):
    notes, dotenv = home / "elsewhere/notes", make_file(home / "elsewhere/.env")
    assert cgfence("allow", box.name, "--write", notes, user="other").returncode == 1
    assert box.read(notes) == "EACCES"
    grant = allow(box, "--write", "elsewhere")
    assert (box.write(notes), box.read(dotenv)) == ("OK", "EACCES")
    assert events.wait_for(type="grant", grant=grant)["by"] == 1000
    assert f"{grant}: may change ~/elsewhere, until it ends" in cgfence("show", box.name).stdout
    cgfence("revoke", box.name, grant, check=True)
    assert box.read(notes) == "EACCES"
    assert cgfence("revoke", box.name, grant).returncode == 1

    allow(box, "--read", workspace / ".env")
    assert (box.read(workspace / ".env"), box.write(workspace / ".env")) == ("OK", "EACCES")
    planted = cgfence("allow", box.name, "--read", make_link(workspace / "docs", home / ".ssh"))
    assert planted.returncode == 1 and "symlink" in planted.stderr
    assert box.read(home / ".ssh/id_ed25519") == "ENOENT"


def test_a_grant_expires_without_the_daemon(box, home, daemon):
    notes = home / "elsewhere/notes"
    allow(box, "--read", notes, "--for", "4s")
    daemon.kill()
    assert box.read(notes) == "OK"
    wait_until(lambda: box.read(notes) == "EACCES", "the grant to expire", 10)


def test_always_holds_for_that_workspace_only(sandbox, home):
    notes = home / "elsewhere/notes"
    allow(sandbox(), "--read", notes, "--always")
    later = sandbox()
    assert later.read(notes) == "OK" and "may also read ~/elsewhere/notes" in later.stderr()
    assert sandbox(cwd=make_checkout(home / "second")).read(notes) == "EACCES"
    grant, = cgfence_json("show", later.name)[0]["grants"]
    cgfence("revoke", "--always", later.name, grant["id"], check=True)
    whole_home = sandbox("--write", home)
    assert cgfence_json("show", whole_home.name)[0]["grants"] == []
    assert whole_home.write(home / ".config/cgfence/always.json") == "EACCES"
    assert whole_home.write(notes) == "OK"


def test_request_is_answered_by_allow(workspace, events, cleanup):
    script = ("cgfence request --wait 1s --host 192.0.2.4:22 --reason first; echo $?; "
              "cgfence request --read ../elsewhere/notes --reason second; cat ../elsewhere/notes")
    process = spawn("cgfence", "run", "--name", "asker", "sh", "-c", script, cwd=workspace,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    cleanup.callback(process.kill)
    events.wait_for(type="request", reason="second", timeout=PATIENCE)
    cgfence("allow", "asker", "--read", "elsewhere/notes", check=True)
    output, errors = process.communicate(timeout=PATIENCE)
    assert output.startswith("No answer yet.")
    assert output.endswith("\n2\nGranted. Try again now.\nanother project\n")
    assert "first" in errors


def test_why_hook_and_quiet(workspace, home):
    make_file(workspace / "locked", mode=0)
    make_file(home / "noise")
    script = """exec 2>/dev/null
        hook() { echo '{"hook_event_name": "PostToolUseFailure"}' | cgfence hook claude; }
        cat locked; cgfence why; hook; echo ---
        cat ../noise ../elsewhere/notes; cgfence why; echo ---; hook; echo ---; hook"""
    result = cgfence("run", "-p", make_policy({"quiet": ["~/noise"]}), "sh", "-c", script,
                     cwd=workspace, check=True)
    before, why, first, second = result.stdout.split("---\n")
    assert before.startswith("cgfence has blocked nothing") and before.count("\n") == 1
    advice = f"cgfence request --read {home}/elsewhere/notes --reason"
    assert advice in why and "~/noise" not in why + first + result.stderr
    told = json.loads(first)["hookSpecificOutput"]
    assert told["hookEventName"] == "PostToolUseFailure" and advice in told["additionalContext"]
    assert second == ""
    assert "ended with 1 denial." in result.stderr
    assert result.stderr.endswith(f"allow that: --read {home}/elsewhere/notes\n")


def test_args_follow_the_program(workspace):
    policy = make_policy({"args": ["one", "two words"]})
    result = cgfence("run", "-p", policy, "echo", "three", cwd=workspace)
    assert result.stdout == "one two words three\n"


@pytest.mark.parametrize("with_daemon", [True, False])
def test_ttl(sandbox, daemon, with_daemon):
    box = sandbox("--ttl", "4s")
    if not with_daemon:
        daemon.kill()
    assert box.process.wait(PATIENCE) == 137
    assert "--ttl ran out" in box.stderr()


def test_a_child_only_narrows(workspace, home, events):
    make_file(home / "diary", "diary\n")
    script = """cat ../elsewhere/notes
        cgfence run --name kid --read ../diary sh -c '
            cat README ../diary ../elsewhere/notes; echo x > $TMPDIR/x && cat $TMPDIR/x; exit 3'
        echo $?; ls -A $TMPDIR"""
    result = cgfence("run", "--name", "elder", "--read", "../elsewhere", "sh", "-c", script,
                     cwd=workspace, check=True)
    assert result.stdout == "another project\nreadme\nx\n3\n.cgfence-broker\n", result.stderr
    assert events.wait_for(type="start", sandbox="kid")["parent"] == "elder"
    assert "kid ended with 2 denials" in result.stderr
    assert "does not answer" not in result.stderr
