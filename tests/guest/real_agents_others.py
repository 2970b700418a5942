"""Codex's worktrees and server, and Copilot CLI, which has no preset."""

import json
import subprocess
import time

import pytest

from harness.agents import PROGRAMS, SLOW, denials_of, on_path, take_turn
from harness.model import Model
from harness.system import cgfence, make_file, run, spawn, wait_until
from harness.terminal import Terminal


def test_codex_works_in_a_new_worktree(workspace, home, cleanup, events):
    make_file(workspace / ".mcp.json", "{}\n")
    (workspace / "link").symlink_to("README")
    run("sh", "-ec", "git add .; git -c user.name=T -c user.email=t@example.test commit -qm a",
        cwd=workspace, check=True)
    others = [make_file(home / ".codex/worktrees" / name / "notes", "another project\n")
              for name in ("0000/other", "0001/project")]
    model = Model(f"echo edited > result; echo x > .envrc; cat {others[0]} {others[1]}")
    cleanup.callback(model.close)
    take_turn("--name", "turn", "--host", model.address, "--", "codex", "exec", "--worktree", "-c",
              f"openai_base_url=http://{model.address}/v1", "hello", env={"CODEX_API_KEY": "dummy"},
              cwd=workspace)
    print(denials_of(events, "turn"))
    result, = home.glob(".codex/worktrees/*/project/result")
    assert not result.with_name(".envrc").exists() and not (workspace / "result").exists()
    assert run("git", "status", "--short", cwd=result.parent).stdout == "?? result\n"
    assert not any("another project\\n" in body for body in model.received)


def test_codex_opens_a_folder_that_it_cannot_trust(workspace, home, cleanup):
    model = Model("cat README")
    cleanup.callback(model.close)
    make_file(home / ".codex/auth.json", '{"OPENAI_API_KEY": "dummy"}')
    make_file(home / ".codex/config.toml", f'openai_base_url = "http://{model.address}/v1"\n')
    terminal = Terminal(workspace)
    cleanup.callback(terminal.tmux, "kill-session")
    terminal.enter(f"cgfence run --name turn --host {model.address} {PROGRAMS}/codex hello")
    terminal.expect("Open restricted", timeout=SLOW)
    wait_until(lambda: model.received or terminal.keys("Enter") or time.sleep(5), "a turn", SLOW)
    cgfence("stop", "turn", check=True)


def test_an_editor_talks_to_codex_through_the_shim(workspace, home, events):
    cgfence("shim", "codex", env=on_path(PROGRAMS), check=True)
    with spawn(home / ".config/cgfence/shims/codex", "app-server", cwd=workspace, text=True,
               stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        print(json.dumps({"id": 1, "method": "initialize",
                          "params": {"clientInfo": {"name": "editor", "version": "1"}}}),
              file=server.stdin, flush=True)
        assert "userAgent" in json.loads(server.stdout.readline())["result"]
        server.stdin.close()
        assert server.wait(SLOW) == 0
    assert events.wait_for(type="start", policy="codex")


@pytest.mark.timeout(900)
def test_copilot_resumes_in_a_private_home(workspace, home, cleanup, events):
    model = Model("echo edited > result; cat ~dev/elsewhere/notes")
    cleanup.callback(model.close)
    variables = {"COPILOT_PROVIDER_BASE_URL": f"http://{model.address}", "COPILOT_OFFLINE": "true",
                 "COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_API_KEY": "dummy",
                 "COPILOT_MODEL": "claude-sonnet-4.5"}
    for name, more in ("first", []), ("second", ["--continue"]):
        model.received.clear()
        take_turn("--name", name, "--private-home", "--env", "COPILOT_PROVIDER_API_KEY", "--host",
                  model.address, "--", "copilot", "-p", name, "--allow-all", *more, env=variables,
                  cwd=workspace)
        print(denials_of(events, name))
    assert "echo edited" in model.received[0] and "another project" not in model.received[0]
    assert (workspace / "result").exists() and not (home / ".copilot").exists()
