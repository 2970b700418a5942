"""Each real agent refreshes its login in a sandbox, and still has it in the next."""

import json
from pathlib import Path

import pytest

from harness.agents import denials_of, make_json, start_provider, take_turn
from harness.logins import ClaudeLogin, CodexLogin, GeminiLogin, OpencodeLogin
from harness.system import cgfence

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
