"""Trust, `init`, `learn`, `import` and the quick presets, as the kernel then enforces them."""

from socket import SOCK_DGRAM

from harness.network import LISTED, UNLISTED, connect
from harness.probe import OK
from harness.system import cgfence, make_file


def test_a_workspace_policy_counts_from_trust_until_it_changes(sandbox, workspace, home):
    notes = home / "elsewhere/notes"
    cgfence("init", cwd=workspace, check=True)
    policy = workspace / ".cgfence.yaml"
    make_file(policy, policy.read_text() + "files: {read: [~/elsewhere]}\n")
    assert cgfence("init", cwd=workspace).returncode == 1
    assert sandbox().read(notes) == "EACCES"

    assert "~/elsewhere" in cgfence("trust", cwd=workspace, check=True).stdout
    box = sandbox("--write", home)
    assert box.write(policy) == "EACCES"
    assert box.write(next((home / ".local/state/cgfence/trusted").iterdir())) == "EACCES"
    box = sandbox()
    assert box.read(notes) == OK

    make_file(policy, "files: {write: [~/elsewhere]}\n")
    refused = cgfence("reload", box.name)
    assert refused.returncode == 1 and "has changed" in refused.stderr
    assert [box.read(notes), box.write(notes)] == [OK, "EACCES"]
    assert sandbox().read(notes) == "EACCES"


def test_a_learnt_policy_lets_the_job_pass_and_keeps_keys_out(sandbox, home):
    library = [make_file(home / f"sdk/lib/part{letter}") for letter in "abcdefgh"]
    token = make_file(home / "sdk/lib/api_token")
    make_file(home / ".cache/tool/old")

    def job(box, random_name):
        return {*map(box.read, library), box.create(home / ".cache/tool" / random_name),
                box.create(home / f".state.tmp.{box.pid}"),
                connect(box, (LISTED, 5432), SOCK_DGRAM)}

    audited = sandbox("--audit")
    assert job(audited, "a8Xk21") == {OK}
    assert audited.read(token) == audited.read(home / ".ssh/id_ed25519") == OK
    audited.finish()
    learnt = cgfence("learn", audited.name, check=True)
    assert "id_ed25519" in learnt.stderr and "api_token" in learnt.stderr
    assert "parta" not in learnt.stdout and "a8Xk21" not in learnt.stdout

    box = sandbox(policy=learnt.stdout)
    assert job(box, "Qq07zP") == {OK}
    assert box.read(home / ".ssh/id_ed25519") == "ENOENT"
    assert box.read(token) == box.read(home / "elsewhere/notes") == "EACCES"
    assert connect(box, (UNLISTED, 5432), SOCK_DGRAM) == "EACCES"
    assert cgfence("learn", "never-ran").returncode == 1


def test_an_imported_policy_is_enforced(sandbox, home):
    settings = make_file(home / ".codex/config.toml", f"""sandbox_mode = "workspace-write"
        sandbox_workspace_write = {{writable_roots = ["{home}/out"], network_access = true}}""")
    imported = cgfence("import", "codex", settings, check=True)
    assert "narrower: network_access" in imported.stderr
    box = sandbox(policy=imported.stdout)
    assert box.attempt("mkdir", home / "out", 0o755) == box.write("README") == OK
    assert box.create(".git/index") == box.write(settings) == "EACCES"


def test_an_agents_state_folder_can_be_made_but_not_filled_or_swapped(sandbox, home, workspace):
    box = sandbox("-p", "claude-code")
    state = home / ".claude"
    make_file(workspace / "prepared/CLAUDE.md")
    assert box.attempt("symlink", workspace, state) == "EACCES"
    assert box.attempt("rename", "prepared", state) == "EXDEV"
    assert box.attempt("mkdir", state, 0o700) == OK
    assert box.create(state / "history.jsonl") == OK
    assert box.create(state / "settings.json") == box.create(home / ".claude.json") == "EACCES"


def test_read_only_and_strict(sandbox, workspace):
    make_file(workspace / ".env.example")
    make_file(workspace / "vendor/.git/config")
    reviewer, strict = sandbox("-p", "read-only"), sandbox("-p", "strict")
    assert reviewer.read("README") == reviewer.read(".env.example") == OK
    assert reviewer.write("README") == reviewer.create("new") == "EACCES"
    assert strict.write("README") == strict.create("vendor/.git/index") == OK
    assert strict.read(".env.example") == strict.write("vendor/.git/config") == "EACCES"
