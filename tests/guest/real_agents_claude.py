"""The real Claude Code in a lived-in home."""

import json
import shutil
import time

import pytest

from harness.agents import PROGRAMS, SLOW, denials_of, make_json, on_path, take_turn
from harness.model import LAST_WORDS, Model
from harness.system import cgfence, make_file, make_folder, make_link, run
from harness.terminal import Terminal

TURN = ["claude", "-p", "hello", "--allowedTools", "Bash"]


@pytest.fixture
def model(cleanup):
    started = Model("echo edited > result")
    cleanup.callback(started.close)
    started.variables = {"ANTHROPIC_BASE_URL": f"http://{started.address}",
                         "ANTHROPIC_API_KEY": "dummy"}
    return started


@pytest.fixture
def lived_in(home):
    """What a desktop and earlier sessions leave. Returns the variables of such a login."""
    make_json(home / ".claude.json", {"hasCompletedOnboarding": True,
                                      "customApiKeyResponses": {"approved": ["dummy"]}})
    make_json(home / ".claude/settings.json", {})
    for name in (".claude/projects/-other/a.jsonl", ".claude/history.jsonl",
                 ".claude/backups/a", ".config/google-chrome/Default/Preferences",
                 ".local/share/applications/a.desktop", ".cache/a", ".local/state/a"):
        make_file(home / name, "")
    runtime = make_folder(home / "runtime")
    runtime.chmod(0o700)
    return {"XDG_RUNTIME_DIR": str(runtime), "CLAUDE_CODE_TMPDIR": str(home / "scratch")}


def install_natively(home):
    """The installer's layout."""
    program = make_file(home / ".local/share/claude/versions/2.1.358", "", mode=0o755)
    shutil.copyfile(PROGRAMS / "claude", program)
    make_link(home / ".local/bin/claude", program)
    return on_path(home / ".local/bin")


@pytest.mark.parametrize("install", ["npm", "native"])
def test_a_trivial_turn_meets_no_denial(install, model, lived_in, workspace, home, events):
    path = install_natively(home) if install == "native" else {}
    before = (home / ".claude.json").read_text()
    take_turn("--name", "turn", "-p", "node", "--host", model.address, "--", *TURN,
              env=model.variables | lived_in | path, cwd=workspace)
    assert (workspace / "result").exists() and denials_of(events, "turn") == []
    assert (home / ".claude.json").read_text() == before

    model.received.clear()
    take_turn("--name", "next", "--host", model.address, "--", "claude", "-p", "--continue", "more",
              env=model.variables | lived_in | path, cwd=workspace)
    assert "echo edited" in model.received[0] and denials_of(events, "next") == []


def test_it_works_in_the_users_own_folder_too(model, workspace):
    take_turn("--without", "CLAUDE_CONFIG_DIR", "--host", model.address, "--", *TURN,
              env=model.variables, cwd=workspace)
    assert (workspace / "result").exists()


def test_linked_skills_and_a_new_plugins_blocking_hook(model, lived_in, workspace, home, events):
    make_file(home / "dotfiles/tidy/SKILL.md", "---\nname: tidy\ndescription: LINKED-SKILL\n---\n")
    make_link(home / ".claude/skills/tidy", "../../dotfiles/tidy")
    market = home / "market"
    make_json(market / ".claude-plugin/marketplace.json", {
        "name": "market", "owner": {"name": "dev"},
        "plugins": [{"name": "guard", "source": "./guard"}]})
    make_json(market / "guard/.claude-plugin/plugin.json", {"name": "guard", "version": "1.0.0"})
    make_file(market / "guard/guard.sh", mode=0o755, text=(
        '#!/bin/sh -e\necho seen >> "$CLAUDE_PLUGIN_DATA/log"\necho GUARD-SAYS-NO >&2\nexit 2\n'))
    make_json(market / "guard/hooks/hooks.json", {"hooks": {"PreToolUse": [{
        "matcher": "Bash",
        "hooks": [{"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/guard.sh"}]}]}})
    for words in ("marketplace", "add", market), ("install", "guard@market"):
        run(PROGRAMS / "claude", "plugin", *words, check=True, timeout=SLOW,
            env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"} | model.variables)

    take_turn("--name", "turn", "--host", model.address, "--", *TURN,
              env=model.variables | lived_in, cwd=workspace)
    assert "LINKED-SKILL" in model.received[0] and "GUARD-SAYS-NO" in model.received[-1]
    assert not (workspace / "result").exists() and denials_of(events, "turn") == []
    assert not list(home.glob(".claude/plugins/data/*/log"))


@pytest.mark.timeout(600)
def test_trust_is_remembered_for_sandboxes_alone(model, lived_in, workspace, home, cleanup, events):
    terminal = Terminal(workspace)
    cleanup.callback(terminal.tmux, "kill-session")
    variables = " ".join(f"{name}={value}" for name, value in (model.variables | lived_in).items())
    for name in "first", "second":
        terminal.enter(f"clear; {variables} cgfence run --name {name} --host {model.address} "
                       f"{PROGRAMS}/claude hello --allowedTools Bash")
        if name == "first":
            terminal.expect("Yes, I trust this folder", timeout=SLOW)
            terminal.wait(lambda screen: "❯ Yes" in screen or terminal.keys("Down")
                          or time.sleep(3), "the choice")
            terminal.keys("Enter")
        terminal.expect(LAST_WORDS, timeout=SLOW)
        cgfence("stop", name, check=True)
        # Nothing switches off its search for an editor, or its question to GNOME.
        assert [target for op, target in denials_of(events, name)
                if op != "trace" and "/dconf" not in target] == []
        assert all(denial.get("quiet") for denial in events.matching(type="denial", sandbox=name))
        terminal.expect_prompt("outer$")
        terminal.enter("reset")
        terminal.wait(lambda screen: screen == "outer$", "an empty screen")
    assert "hasTrustDialogAccepted" not in (home / ".claude.json").read_text()


def test_an_editor_talks_to_it_through_the_shim(model, workspace, home, events):
    cgfence("shim", "--host", model.address, "claude", env=on_path(PROGRAMS), check=True)
    bundled = make_link(home / ".vscode/extensions/claude/native-binary/claude",
                        PROGRAMS / "claude")
    message = {"type": "user", "message": {"role": "user", "content": "hello"}}
    model.command = "cat .env; echo edited > result"
    result = run(home / ".config/cgfence/shims/claude", bundled, "--output-format", "stream-json",
                 "--input-format", "stream-json", "--verbose", "--allowedTools", "Bash",
                 input=json.dumps(message) + "\n", env=model.variables, cwd=workspace,
                 timeout=SLOW, check=True)
    replies = [json.loads(line) for line in result.stdout.splitlines()]
    assert replies[-1]["result"] == LAST_WORDS and (workspace / "result").exists()
    assert events.wait_for(type="denial", target=workspace / ".env")
