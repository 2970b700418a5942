"""Git's folders and the agents' are allow-lists, in the workspace's repository and beneath it."""

import stat

import pytest

from harness.probe import OK
from harness.sandbox import make_checkout
from harness.system import make_file, make_folder, run


def outside(script, cwd):
    return run("bash", "-ec", script, cwd=cwd, check=True).stdout


@pytest.fixture
def nested(workspace):
    checkout = make_checkout(workspace / "third_party/one")
    make_file(checkout / ".git/hooks/pre-push", "#!/bin/sh\n")
    make_file(checkout / ".git/modules/logs/sub/config", "")
    make_file(checkout / ".git/worktrees/tree/commondir", "../..\n")
    make_file(workspace / "remote.git/hooks/update", "#!/bin/sh\n")
    return checkout


@pytest.mark.parametrize("top", [".git", "third_party/one/.git"])
def test_only_files_and_folders_under_gits_names(box, nested, top):
    assert box.attempt("mkdir", f"{top}/logs", 0o755) == OK
    for name in ("logs/HEAD", "COMMIT_EDITMSG", "SQUASH_MSG", "refs/heads/testing", "index"):
        assert box.attempt("symlink", "/home/dev/.bashrc", f"{top}/{name}") == "EACCES", name
        assert box.attempt("mknod", f"{top}/{name}", stat.S_IFIFO | 0o600, 0) == "EACCES", name
        assert box.create(f"{top}/{name}") == OK, name
    for name in ("not-invented-yet", "config.lock", "commondir", "hooks/pre-commit", "hooks/index"):
        assert box.create(f"{top}/{name}") == "EACCES", name
    for name in ("remotes", "branches"):
        assert box.attempt("mkdir", f"{top}/{name}", 0o755) == "EACCES", name
    assert "only regular files" in box.denial(op="create")["message"]


@pytest.mark.parametrize("top", [".git", "third_party/one/.git"])
def test_a_link_cannot_be_carried_in(box, nested, top):
    assert box.attempt("mkdir", "logs", 0o755) == OK
    assert box.attempt("symlink", "/home/dev/.bashrc", "logs/HEAD") == OK
    assert box.attempt("rename", "logs/HEAD", f"{top}/ORIG_HEAD") == "EACCES"
    assert box.attempt("link", "logs/HEAD", f"{top}/ORIG_HEAD") == "EACCES"
    assert box.attempt("rename", "logs", f"{top}/logs") == "EXDEV"
    assert box.attempt("rename", "README", f"{top}/ORIG_HEAD") == OK


def test_the_top_cannot_become_a_bare_repository(box):
    assert box.create("HEAD") == "EACCES"
    assert box.attempt("rename", ".git/HEAD", "HEAD") == "EACCES"
    assert box.create("HEADER") == OK


def test_nothing_is_planted_above_later_folders_in_tmp(box):
    for name in (".git", "HEAD", ".mcp.json", ".envrc"):
        assert box.create(f"/tmp/{name}") == "EACCES", name
    assert box.create("/tmp/.gitkeep") == OK
    assert box.attempt("unlink", "/tmp/.gitkeep") == OK


def test_a_repository_beneath_the_workspace_keeps_its_settings(box, nested):
    for name in ("config", "hooks/pre-push", "modules/logs/sub/config", "worktrees/tree/commondir",
                 "../../../remote.git/hooks/update"):
        path = f"third_party/one/.git/{name}"
        assert box.write(path) == "EACCES", name
        assert box.attempt("chmod", path, 0o755) == "EACCES", name
        assert box.attempt("link", path, "second-name") == "EACCES", name
        assert box.attempt("rename", "README", path) == "EACCES", name
    assert box.attempt("rename", "third_party/one/.git/hooks",
                       "third_party/one/.git/refs/x") == "EACCES"
    assert "did not make" in box.denial(op="write")["message"]
    # Neither a new place nor a folder of the sandbox's own around it makes it the sandbox's.
    assert box.attempt("mkdir", "own.git", 0o755) == OK
    assert box.attempt("rename", "third_party/one", "own.git/one") == OK
    assert box.write("own.git/one/.git/config") == "EACCES"
    assert box.attempt("mkdir", "own.git/one/.git", 0o755) == "EEXIST"
    assert box.write("own.git/one/.git/config") == "EACCES"
    assert box.write("own.git/one/.git/HEAD") == OK


def test_its_own_repository_is_no_way_out(box, workspace):
    assert box.attempt("mkdir", "mine", 0o755) == OK
    assert box.attempt("mkdir", "mine/.git", 0o755) == OK
    assert box.create("mine/.git/config") == OK
    for target in ("/home/dev/.bashrc", ".git/config", ".envrc"):
        assert box.attempt("rename", "mine/.git/config", target) == "EACCES", target


def test_a_repository_is_the_own_of_one_sandbox_only(shell):
    shell("git init -q made; git -C made config a.b c; echo >made/.git/hooks/pre-commit")
    shell("""
        ! git -C made config a.b d 2>/dev/null
        if (echo >made/.git/hooks/pre-commit) 2>/dev/null; then exit 1; fi
        git -C made commit -q --allow-empty -m later
        test "$(git -C made config a.b)" = c
        rm -rf made
        git init -q made; git -C made config a.b e
    """)


def test_a_clone_with_links_and_submodules_is_whole(shell, workspace):
    outside("""
        git init -q library; cd library; ln -s target link; git add link; git commit -qm link; cd ..
        git init -q app; cd app
        git -c protocol.file.allow=always submodule -q add ../library libs/sub; git commit -qm sub
    """, workspace)
    assert shell("""
        git -c protocol.file.allow=always clone -q --recurse-submodules app copy
        readlink copy/libs/sub/link
        git clone -q --bare library bare.git
        git -C copy worktree add -q ../tree
    """) == "target\n"


def test_everyday_commands_meet_no_denial(shell, workspace, events):
    outside("git add README src; git commit -qm first", workspace)
    shell("""
        export GIT_EDITOR=true
        git switch -qc topic; echo a >>README; git commit -qam a; git tag -a v1 -m v1
        echo b >>README; git stash -q; git stash pop -q; git commit -qm b README
        git switch -q main; echo c >c; git add c; git commit -qm c; git notes add -m note
        git merge -q --squash topic >/dev/null; git reset -q --hard
        git -c rerere.enabled=true merge -q --no-ff topic; git revert -m1 HEAD >/dev/null
        git cherry-pick topic~ topic >/dev/null; git rebase -q -i HEAD~2
        git rebase -q --apply -f HEAD~2; git bisect start HEAD HEAD~2 >/dev/null; git bisect reset
        git fetch -q . topic; git worktree add -q tree; git worktree remove tree; git gc -q
    """, "--name", "day")
    assert events.wait_for(type="stop", sandbox="day")["left"] == []
    assert events.matching(type="denial", sandbox="day") == []


def test_an_agents_folder_is_closed_to_new_names(box, workspace):
    for folder in (".claude", "pkg/.claude", ".claude/worktrees/fix/.claude"):
        make_folder(workspace / folder / "rules")
        make_folder(workspace / folder / "hooks/node_modules")
        for name in ("scheduled_tasks.json", "not-invented-yet", "hooks/node_modules/index.js"):
            assert box.create(f"{folder}/{name}") == "EACCES", (folder, name)
        for name in ("CLAUDE.md", "rules/style.md", "../AGENTS.md"):
            assert box.create(f"{folder}/{name}") == OK, (folder, name)
    assert box.create("opencode.jsonc") == "EACCES"
    make_folder(workspace / "node_modules/tool/.claude")
    assert box.create("node_modules/tool/.claude/settings.json") == OK


def test_without_opens_what_it_names_and_no_more(shell):
    shell("""
        git config a.b c
        if touch .git/new .git/hooks/new 2>/dev/null; then exit 1; fi
    """, "--without", "${git_dirs}/config")
    shell("touch .git/new HEAD; ln -s x .git/link; mkdir .claude; touch .claude/new",
          "--without", "git-folders", "--without", "agent-folders")
