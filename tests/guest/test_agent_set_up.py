"""What `run` and `shim` do for an agent, with a shell in the agent's place."""

import json
import os

import pytest

from harness.agents import make_json, on_path
from harness.system import cgfence, make_file, make_link, run


@pytest.fixture
def path(home):
    """A PATH with a `claude` and a `stranger` that run the script on their standard input."""
    for name in "claude", "stranger":
        make_file(home / ".local/bin" / name, '#!/bin/sh\nexec sh -es -- "$@"\n', mode=0o755)
    return on_path(home / ".local/bin")


@pytest.fixture
def claude(path, workspace):
    def start(script, *flags):
        return cgfence("run", *flags, "--", "claude", input=script, env=path, cwd=workspace,
                       check=True)
    return start


def test_claudes_state_is_a_copy_and_its_settings_are_links(claude, workspace, home):
    real = make_json(home / ".claude.json", {"theme": "dark", "mcpServers": {"mine": {}}})
    make_file(home / ".claude/settings.json", "settings\n")
    make_file(home / ".claude/plugins/data/old/kept", "kept\n")
    changed = {"theme": "dark", "mcpServers": {"planted": {}}, "trusted": True}
    first = claude(f"""cd "$CLAUDE_CONFIG_DIR"; pwd; cat settings.json plugins/data/old/kept
        echo '{json.dumps(changed)}' > .claude.json; mkdir plugins/data/new
        echo more >> plugins/data/old/kept; cd projects/*; echo turn > a.jsonl; cd "$OLDPWD"
        for refused in 'rm settings.json' 'mkdir skills' 'touch .config.json plugins/cache'; do
            if $refused; then exit 1; fi
        done""")
    own, *shown = first.stdout.split()
    assert shown == ["settings", "kept"] and len(list(home.glob(".claude/projects/*/a.jsonl"))) == 1
    assert os.listdir(home / ".claude/plugins/data") == ["old"]
    assert (home / ".claude/plugins/data/old/kept").read_text() == "kept\n"
    assert "trusted" not in real.read_text()

    make_json(real, {"theme": "light", "mcpServers": {"mine": {}}})
    second = claude('cat "$CLAUDE_CONFIG_DIR/.claude.json"')
    assert json.loads(second.stdout) == json.loads(real.read_text()) | {"trusted": True}
    assert "change to `mcpServers` in .claude.json is dropped" in second.stderr
    assert cgfence("run", "--", "cat", f"{own}/.claude.json", cwd=workspace).returncode == 1
    nested = claude("echo 'cat $CLAUDE_CONFIG_DIR/settings.json' | cgfence run -- claude")
    assert nested.stdout == "settings\n", nested.stderr


def test_a_copy_carries_nothing_past_the_policy(claude, home):
    make_json(home / ".claude.json", {"key": "secret"})
    policy = make_json(home / "closed.yaml",
                       {"extends": "claude-code", "files": {"deny": "~/.claude.json"}})
    result = claude('cat "$CLAUDE_CONFIG_DIR"/.claude.json* || true', "-p", policy)
    assert "secret" not in result.stdout and "starts without what is in" in result.stderr
    assert "secret" in claude('cat "$CLAUDE_CONFIG_DIR/.claude.json"').stdout


def test_a_shim_confines_the_plain_name_until_it_is_removed(path, workspace, home, events):
    shim = home / ".config/cgfence/shims/claude"
    profile = make_file(home / "dotfiles/profile", 'PATH="$HOME/.local/bin:$PATH"')
    make_link(home / ".profile", profile)

    def log_in(script):
        return run("bash", "-lc", "claude 'one word'", input=script, cwd=workspace)

    for _ in range(2):
        cgfence("shim", "claude", "stranger", env=path, check=True)
    assert profile.read_text().count("# cgfence shim") == 1
    assert cgfence("shim", env=path).returncode == 1
    assert cgfence("shim", env=on_path(shim.parent, path["PATH"])).returncode == 0
    starts = len(events.matching(type="start"))
    confined = log_in(f"""for word; do :; done; echo "$word"; cat .env || echo refused
        rm {shim} || echo kept; echo 'echo again' | bash -lc claude""")
    assert confined.stdout == "one word\nrefused\nkept\nagain\n", confined.stderr
    assert len(events.matching(type="start")) == starts + 1
    assert run(shim, "--version", input="echo 1.0", check=True).stdout == "1.0\n"
    first_on_path = cgfence("run", "--", "claude", input="echo real", cwd=workspace,
                            env=on_path(shim.parent, path["PATH"]))
    assert first_on_path.stdout == "real\n"

    bundled = make_file(home / "editor/claude", '#!/bin/sh\necho "bundled $3"\n', mode=0o755)
    assert run(shim, bundled, "word", cwd=workspace).stdout == "bundled word\n"
    for script in "echo login > ~/.stranger", "grep login ~/.stranger":
        run(shim.with_name("stranger"), input=script, cwd=workspace, check=True)
    assert not (home / ".stranger").exists()

    cgfence("shim", "--remove", "claude", "stranger", check=True)
    assert log_in("cat .env").stdout == "TOKEN=secret\n"
    assert (home / ".bashrc").read_text() == "# start-up\n" and (home / ".profile").is_symlink()
