"""`run --copy` under enforcement. tests/unit/copy has the many cases of diff and apply."""

import os
from pathlib import Path

from harness.system import as_root, cgfence, cgfence_json, make_file, make_folder, run

STORE = Path("/home/dev/.local/share/cgfence/copies")
GIT = "git -c user.name=Dev -c user.email=dev@example.org"


def listed(name):
    entry, = [entry for entry in cgfence_json("ps", "--all") if entry["name"] == name]
    return entry


def in_copy(script, *flags, **options):
    return cgfence("run", "--copy", *flags, "--", "sh", "-ec", script, **options)


def test_the_real_folder_and_other_copies_are_out_of_reach(sandbox, workspace, home):
    make_file(workspace / "absolute")
    other = sandbox("--copy")
    box = sandbox("--copy", "--write", home, "--write", workspace,
                  policy={"files": {"deny": [workspace / "absolute"]}})
    tree, others = (STORE / one.name / "tree/project" for one in (box, other))
    assert os.readlink(f"/proc/{box.pid}/cwd") == str(tree)
    assert "a copy of ~/project" in box.stderr()
    assert not (tree / ".env").exists() and not (tree / "absolute").exists()

    assert box.write(tree / "README") == other.write(others / "README") == "OK"
    assert box.write(home / "elsewhere/notes") == "OK"
    # A slow machine also shows the copy's progress.
    assert "the workspace" not in box.stderr().replace("copying the workspace", "")
    assert box.read(workspace / "README") == "EACCES"
    cgfence("allow", box.name, "--write", workspace)
    cgfence("allow", box.name, "--write", STORE)
    cgfence("reload", check=True)
    assert box.create(tree / "new") == "OK"
    for path in (workspace / "README", workspace / ".git/HEAD", tree / ".git/config"):
        assert box.write(path) == "EACCES", path
    for path in (workspace / "new", tree / "absolute", tree / ".env", tree / ".git/hooks/x",
                 tree.parent / "beside"):
        assert box.create(path) == "EACCES", path
    for path in (workspace / ".env", workspace / "absolute", others / "README",
                 STORE / box.name / "copy.json"):
        assert box.read(path) == "EACCES", path
    assert box.attempt("link", workspace / "README", tree / "alias") != "OK"
    for folder in (workspace, STORE, home / ".local/share"):
        assert box.attempt("rename", folder, home / "moved") != "OK", folder

    assert (listed(box.name)["world"], listed(box.name)["original"]) == ("copy", str(workspace))
    assert "copy: the real folder" in cgfence("show", box.name, check=True).stdout
    assert cgfence("discard", box.name).returncode == 1
    assert in_copy("true", "--name", box.name, cwd=workspace).returncode == 125
    assert "its sandbox is running" in cgfence("apply", box.name, check=True).stdout
    assert (workspace / "new").exists()


def test_a_live_sandbox_says_so_and_cannot_touch_a_copy(sandbox, workspace, home, shell):
    in_copy("true", "--name", "kept", cwd=workspace, check=True)
    box = sandbox("--write", home)
    assert box.read(workspace / "README") == "OK"
    assert box.read(STORE / "kept/tree/project/README") == "EACCES"
    assert listed(box.name)["world"] == "live" and "(live)" in box.stderr()
    assert shell("echo $CGFENCE_WORLD", env={"CGFENCE_WORLD": "copy"}) == "live\n"


def test_from_a_linked_worktree_to_apply(workspace, home, daemon):
    linked = home / "linked"
    run("sh", "-ec", f"git add -Af; {GIT} commit -qm first; git worktree add -qb topic {linked}",
        cwd=workspace, check=True)
    first = in_copy(f"echo $CGFENCE_WORLD; echo more >>README; {GIT} commit -qam second; exit 3",
                    "--name", "fix", cwd=linked)
    assert (first.returncode, first.stdout) == (3, "copy\n"), first.stderr
    assert "nothing has reached the real folder" in first.stderr.splitlines()[-1]
    assert "cgfence diff fix" in first.stderr
    assert (linked / "README").read_text() == "readme\n"

    daemon.stop()
    assert "+more" in cgfence("diff", "fix", check=True).stdout
    assert in_copy("true", cwd=linked).returncode == 125
    daemon.start()
    assert listed("fix")["size"] > 0 and not listed("fix")["running"]
    assert in_copy("true", "--name", "fix", cwd=home / "elsewhere").returncode == 125
    assert in_copy("true", "--audit", cwd=linked).returncode == 125
    again = in_copy("cgfence run -- sh -c 'echo $CGFENCE_WORLD >nested'", "--name", "fix")
    assert again.returncode == 0, again.stderr

    cgfence("apply", "fix", check=True)
    state = run("sh", "-ec", "git log -1 --format=%s; git status --porcelain; cat nested .env",
                cwd=linked, check=True)
    assert state.stdout == "second\n?? nested\ncopy\nTOKEN=secret\n"
    assert not os.listdir(STORE)


def test_worktrees_inside_the_workspace(workspace, sandbox):
    run("sh", "-ec", f"git add -A; {GIT} commit -qm first; git worktree add -qb topic trees/old; "
        "git worktree add -q trees/idle", cwd=workspace, check=True)
    box = sandbox("--copy")
    tree = STORE / box.name / "tree/project"
    assert box.write(tree / "trees/old/README") == "OK"
    assert box.create(tree / ".git/worktrees/old/MERGE_MSG") == "OK"
    for path in (tree / "trees/old/.git", tree / ".git/worktrees/old/commondir",
                 tree / ".git/worktrees/old/gitdir", workspace / ".git/worktrees/old/HEAD"):
        assert box.write(path) == "EACCES", path
    assert box.create(tree / ".git/worktrees/old/config.worktree") == "EACCES"

    in_copy(f"""git worktree add -q trees/new; rm -r trees/idle/* .git/worktrees/idle/index
        for top in old new; do
            echo $top >>trees/$top/README; {GIT} -C trees/$top commit -qam $top
        done""", "--name", "fix", cwd=workspace, check=True)
    applied = cgfence("apply", "fix", check=True).stdout
    assert "the copy made this worktree" in applied and "the copy removed this" in applied
    state = run("sh", "-ec", "ls trees; git log -1 --format=%s new; for top in trees/*; do "
                "git -C $top log -1 --format=%s; git -C $top status --porcelain; done",
                cwd=workspace, check=True)
    assert state.stdout == "idle\nold\nnew\nfirst\nold\n", applied


def test_a_patch_cannot_steer_the_terminal(workspace, cleanup):
    in_copy(r"printf '\t\033]0;title\007\n' >file", "--name", "fix", cwd=workspace, check=True)
    ours, theirs = os.openpty()
    cleanup.callback(os.close, ours)
    cleanup.callback(os.close, theirs)
    cgfence("diff", "fix", stdout=theirs, env={"NO_COLOR": "1"}, check=True)
    assert os.read(ours, 4096).endswith(b"+\t\\x1b]0;title\\x07\r\n")
    assert cgfence("diff", "fix", check=True).stdout.endswith("+\t\033]0;title\007\n")


def test_a_full_disk_loses_nothing(home, mount):
    small = mount(home / "small", "-t", "tmpfs", "-o", "size=1m,uid=1000", "tmpfs")
    inner = mount(small / "inner", "-t", "tmpfs", "-o", "uid=1000", "tmpfs")
    make_file(small / "file", "old\n")
    in_copy("echo new | tee file >inner/file; head -c 600000 /dev/urandom >much", "--name", "fix",
            cwd=small, check=True)
    make_file(small / "ballast", "x" * 600000)
    refused = cgfence("apply", "fix")
    assert refused.returncode == 2 and "No space left" in refused.stderr
    assert sorted(os.listdir(small)) == ["ballast", "file", "inner"]
    assert (small / "file").read_text() == "old\n"

    (small / "ballast").unlink()
    cgfence("apply", "fix", check=True)
    assert (small / "file").read_text() == (inner / "file").read_text() == "new\n"
    assert os.listdir(inner) == ["file"]

    mount(STORE, "-t", "tmpfs", "-o", "size=256k,uid=1000", "tmpfs")
    refused = in_copy("true", cwd=small)
    assert refused.returncode == 125 and "No space left" in refused.stderr
    assert not os.listdir(STORE)


def test_btrfs_shares_the_blocks(home, mount, disk):
    volume = mount(home / "volume", "-o", "loop", disk("mkfs.btrfs", "-q"))
    os.chown(volume, 1000, 1000)
    project, options = make_folder(volume / "project"), {"env": {"HOME": str(volume)}}
    for name in ("large", "second"):
        make_file(project / name, "line\n" * 300001)
    in_copy("echo its >>second", "--name", "fix", cwd=project, check=True, **options)
    copied = volume / STORE.relative_to(home) / "fix/tree/project/large"
    as_root("sync", "-f", volume)
    total, exclusive, *_ = as_root("btrfs", "filesystem", "du", "--raw", copied).split()[5:]
    assert int(total) > 1500000 and int(exclusive) == 0

    make_file(project / "second", "mine\n")
    assert cgfence("diff", "fix", check=True, **options).stdout.endswith(" line\n+its\n")
