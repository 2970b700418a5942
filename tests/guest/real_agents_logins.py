"""Each real agent refreshes its login in a sandbox, and still has it in the next."""

import json
import re
from pathlib import Path
from subprocess import PIPE

import pytest

from harness.agents import PROGRAMS, SLOW, denials_of, make_json, start_provider, take_turn
from harness.logins import KEY, ClaudeLogin, CodexLogin, GeminiLogin, OpencodeLogin
from harness.system import cgfence, make_file, run, spawn

AGENTS = {
    "claude": (ClaudeLogin, [], ["-p", "hello", "--allowedTools", "Bash"]),
    "codex": (CodexLogin, [], ["exec", "hello"]),
    "gemini": (GeminiLogin, [], ["--yolo", "-m", "gemini-2.5-pro", "-p", "hello"]),
    "opencode": (OpencodeLogin,
                 ["--private-home", "--host", "auth.openai.com", "--host", "chatgpt.com"],
                 ["run", "-m", "openai/gpt-5.5", "hello"]),
}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("agent", AGENTS)
def test_a_refreshed_login_lasts(agent, workspace, home, cleanup, events):
    kind, flags, arguments = AGENTS[agent]
    login = kind()
    provider = start_provider(login, "echo turn >> result", cleanup)
    make_json(home / ".gemini/settings.json",
              {"security": {"auth": {"selectedType": "oauth-personal"}}})
    make_json(home / ".gemini/trustedFolders.json", {str(workspace): "TRUST_FOLDER"})
    its_home = Path(cgfence("run", *flags, "--", "printenv", "HOME", cwd=workspace).stdout.strip())
    stored = make_json(its_home / login.file, login.stored(0), mode=0o600)

    for session in "first", "second":
        take_turn("--name", session, *flags, "--", agent, *arguments, env=provider.variables,
                  cwd=workspace)
        denials = denials_of(events, session)
        assert not [target for _, target in denials if Path(login.file).stem in target]
        assert agent != "claude" or denials == []
        assert provider.refreshes == 1
        kept = json.dumps(json.loads(stored.read_text()))
        assert login.access(1) in kept and login.refresh(1) in kept
    assert (workspace / "result").read_text() == "turn\nturn\n"


LOOK = ("cat ~/.claude/.credentials.json ~/.claude.json ~/.codex/auth.json > seen; env >> seen; "
        "grep -rh '' $CGFENCE_STATE/agents/claude $CGFENCE_STATE/agents/codex >> seen; "
        "echo turn >> result")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_token_that_the_server_no_longer_takes_is_replaced(agent, workspace, home, cleanup):
    kind, _, arguments = AGENTS[agent]
    login = kind()
    provider = start_provider(login, LOOK, cleanup)
    stored = make_json(home / login.file, login.stored(1), mode=0o600)
    provider.refreshes, respond = 1, provider.handler.respond

    class Outside(provider.handler):
        """An unconfined session refreshes the login in the middle of the turn."""

        def respond(self, body):
            if provider.refreshes == 1 and (workspace / "result").exists():
                provider.refreshes = 2
                make_json(stored, login.stored(2), mode=0o600)
            respond(self, body)

    provider.RequestHandlerClass = Outside
    take_turn("--", agent, *arguments, env=provider.variables, cwd=workspace)
    assert provider.refreshes == 2 and provider.forms == []
    seen = (workspace / "seen").read_text(errors="replace")
    assert "cgfence_refresh_" in seen and not [each for each in login.secrets(1) if each in seen]


@pytest.mark.parametrize("agent, place", [
    ("claude", "ANTHROPIC_API_KEY"), ("claude", ".claude.json"),
    ("codex", "CODEX_API_KEY"), ("codex", ".codex/auth.json")])
def test_an_api_key_stays_outside(agent, place, workspace, home, cleanup):
    kind, _, arguments = AGENTS[agent]
    provider = start_provider(kind(), LOOK, cleanup)
    if place.startswith("."):
        make_json(home / place, {"primaryApiKey" if agent == "claude" else "OPENAI_API_KEY": KEY})
    take_turn("--", agent, *arguments, cwd=workspace,
              env=provider.variables | ({} if place.startswith(".") else {place: KEY}))
    seen = (workspace / "seen").read_text(errors="replace")
    assert "cgfence_" in seen and KEY[-20:] not in seen


@pytest.mark.timeout(900)
def test_codex_keeps_its_hooks_sessions_and_worktrees_in_its_own_folder(workspace, home, cleanup):
    login = CodexLogin()
    provider = start_provider(login, "echo turn >> result", cleanup)
    make_json(home / login.file, login.stored(0), mode=0o600)
    hooks = make_json(home / ".codex/hooks.json", {"hooks": {"PreToolUse": [
        {"matcher": "*", "hooks": [{"type": "command", "command": "echo ran > hook"}]}]}})
    questions = ({"id": 1, "method": "initialize",
                  "params": {"clientInfo": {"name": "test", "version": "1"}}},
                 {"id": 2, "method": "hooks/list", "params": {}})
    with spawn(PROGRAMS / "codex", "app-server", text=True, stdin=PIPE, stdout=PIPE,
               env={"CODEX_HOME": make_json(home / "bare/hooks.json",
                                            json.loads(hooks.read_text())).parent}) as server:
        print(*map(json.dumps, questions), sep="\n", file=server.stdin, flush=True)
        digest = re.search("sha256:[0-9a-f]+", next(
            line for line in server.stdout if '"id":2' in line))[0]
        server.stdin.close()
    make_file(home / ".codex/config.toml",
              f'[hooks.state."{hooks}:pre_tool_use:0:0"]\ntrusted_hash = "{digest}"\n')

    take_turn("--", "codex", "exec", "first-words", env=provider.variables, cwd=workspace)
    assert (workspace / "hook").exists() and list(home.glob(".codex/sessions/**/*.jsonl"))
    provider.received.clear()
    take_turn("--", "codex", "exec", "resume", "--last", "more", env=provider.variables,
              cwd=workspace)
    assert any("first-words" in body for body in provider.received)
    run("sh", "-ec", "git add README; git -c user.name=T -c user.email=t@example.test commit -qm a",
        cwd=workspace, check=True, timeout=SLOW)
    take_turn("--", "codex", "exec", "--worktree", "hello", env=provider.variables, cwd=workspace)
    assert list(home.glob(".codex/worktrees/*/project/result"))
