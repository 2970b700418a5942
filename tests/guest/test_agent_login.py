"""A sandbox holds stand-ins for an agent's login. curl plays the agent here."""

import json
import os

import pytest

from harness.agents import make_json, start_provider
from harness.logins import KEY, ClaudeLogin, CodexLogin
from harness.system import cgfence, make_file, wait_until

# `refresh` prints the answer, and `use` the status with the last access token.
AGENT = r"""
    token() { grep -o "\"$1_\?[Tt]oken\": \?\"[^\"]*" "$2" | cut -d'"' -f4; }
    post() { curl -sS -d "{\"grant_type\":\"refresh_token\",\"client_id\":\"app\",$2
        \"refresh_token\":\"$(token refresh $own)\"}" "https://$1"; }
    refresh() { post $token_url "$1" | tee last; }
    use() { curl -sS -w ' status %{http_code}\n' \
        -H "Authorization: Bearer $(token access last)" https://$api/echo; }
    cp $own last
"""
LOGINS = {
    "claude-code": (ClaudeLogin, "$CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json",
                    "api.anthropic.com"),
    "codex": (CodexLogin, "$CODEX_HOME/auth.json", "chatgpt.com"),
}


class Scene:
    def __init__(self, preset, home, workspace, cleanup):
        kind, own, api = LOGINS[preset]
        self.preset, self.workspace, self.login = preset, workspace, kind()
        self.provider = start_provider(self.login, "", cleanup)
        self.file = make_json(home / self.login.file, self.login.stored(0), mode=0o600)
        self.start = f"own={own} api={api} token_url={self.login.token_url}\n{AGENT}"

    def run(self, script, *flags, env={}):
        result = cgfence("run", "-p", self.preset, *flags, "--", "sh", "-c", self.start + script,
                         cwd=self.workspace, env=self.provider.variables | env)
        print(result.stdout, result.stderr)
        return result


@pytest.fixture
def claude(home, workspace, cleanup):
    return Scene("claude-code", home, workspace, cleanup)


@pytest.mark.parametrize("preset", LOGINS)
def test_a_refresh_is_saved_outside_and_no_token_gets_in(preset, home, workspace, cleanup):
    scene = Scene(preset, home, workspace, cleanup)
    login = scene.login
    result = scene.run(f"""cat $own {scene.file}; use
        refresh '"scope":"all","expires_in":999999999,'; use
        post {login.token_url.split("/")[0]}/oauth/revoke
        cgfence run -p {preset} -- sh -c 'echo child $CODEX_HOME$CLAUDE_SECURESTORAGE_CONFIG_DIR'
        """)
    statuses = [line[-3:] for line in result.stdout.splitlines() if " status " in line]
    assert statuses == ["401", "200"]
    assert not [each for each in login.secrets(0) + login.secrets(1) if each in result.stdout]
    assert "stand-ins for this login" in result.stderr and "can only refresh" in result.stdout
    assert "/agents/" in result.stdout.split("child ")[1]
    assert all(each in scene.file.read_text() for each in (login.access(1), login.refresh(1)))
    assert scene.file.stat().st_mode & 0o777 == 0o600
    form, = scene.provider.forms
    assert "999" not in form and '"all"' not in form
    assert " status 200" in scene.run("use").stdout
    assert cgfence("explain", "-p", preset, "read", scene.file, cwd=workspace).returncode == 1


def test_a_refresh_outside_is_taken_over_and_not_repeated(claude, workspace, home):
    newer = make_json(home / "newer", claude.login.stored(1))
    claude.provider.refreshes = 1
    if not (pid := os.fork()):
        wait_until((workspace / "started").exists, "the sandbox", 60)
        newer.rename(claude.file)
        make_file(workspace / "refreshed", "")
        os._exit(0)
    result = claude.run("touch started; until test -e refreshed; do sleep .1; done; refresh; use")
    os.waitpid(pid, 0)
    assert " status 200" in result.stdout and claude.provider.forms == []


def test_a_token_is_not_spent_unless_the_next_can_be_saved(claude):
    claude.file.parent.chmod(0o500)
    result = claude.run("refresh")
    claude.file.parent.chmod(0o700)
    assert "Permission denied" in result.stdout and claude.provider.forms == []
    claude.provider.refreshes = 5
    assert "invalid_grant" in claude.run("refresh").stdout


def test_only_logins_to_mcp_servers_are_saved_from_inside(claude):
    before = claude.login.stored(0)
    planted = json.dumps(ClaudeLogin().stored(7) | {"mcpOAuth": {"docs": {"accessToken": "new"}}})
    claude.run(f"echo '{planted}' > $own")
    wait_until(lambda: "docs" in claude.file.read_text(), "the keeper's last look")
    assert json.loads(claude.file.read_text()) == before | {
        "mcpOAuth": {"docs": {"accessToken": "new"}}}


def test_keys_reach_the_users_own_server_only(claude, home, workspace):
    make_json(home / ".claude.json", {"customApiKeyResponses": {"approved": [KEY[-20:]]}})
    script = """cat ~/.claude.json $CLAUDE_CONFIG_DIR/.claude.json; echo key $ANTHROPIC_API_KEY
        curl -sS -w ' status %{http_code}' -H "X-Api-Key: $ANTHROPIC_API_KEY" \
            https://relay.example.com/echo"""
    flags, env = ("--host", "relay.example.com"), {"ANTHROPIC_API_KEY": KEY}
    settings = {"env": {"ANTHROPIC_BASE_URL": "https://relay.example.com/v1"}}
    make_json(workspace / ".claude/settings.json", settings)
    assert " status 401" in claude.run(script, *flags, env=env).stdout
    make_json(home / ".claude/settings.json", settings)
    output = claude.run(script, *flags, env=env).stdout
    assert " status 200" in output and KEY[-20:] not in output
    assert f'"{output.split("key ")[1].split()[0][-20:]}"' in output


@pytest.mark.parametrize("flags, env, note", [
    (["--without", "claude-login"], {}, ""),
    ([], {"ANTHROPIC_BASE_URL": "http://localhost:4000"}, "holds your real login")])
def test_the_real_login_passes_where_stand_ins_cannot(flags, env, note, claude):
    result = claude.run("cat $own", *flags, env=env)
    assert claude.login.refresh(0) in result.stdout and note in result.stderr


def test_a_login_that_the_policy_denies_gets_no_stand_in(claude, home):
    policy = make_file(home / "closed.yaml", "version: 1\nextends: [claude-code]\nfiles:\n"
                       "  deny: [~/.claude/.credentials.json]\n")
    claude.preset = policy
    assert "cgfence_" not in claude.run("cat $own").stdout
