"""A home on NFS, and folders whose names cannot be judged."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness.nfs import exported
from harness.probe import OK
from harness.system import as_root, cgfence, make_file, make_folder, run

SERVED = Path("/home/served")


@pytest.fixture(scope="module")
def server():
    with exported(SERVED) as export:
        yield export
    shutil.rmtree(SERVED)


@pytest.fixture
def nfs_home(server, workspace, home, mount, cleanup):
    """Moves dev's home to the server, beside another user's, and mounts it."""
    as_root("cp", "-a", home, server / "dev")
    as_root("cp", "-a", home, server / "bob")
    cleanup.callback(as_root, "rm", "-rf", server / "dev", server / "bob")
    mount(home, "-t", "nfs4", "127.0.0.1:/export/dev")
    # A server that has just started lets no file be opened for some seconds.
    (home / ".bashrc").read_text()
    return home


def doctor(folder):
    findings = map(json.loads, cgfence("doctor", "--json", cwd=folder).stdout.splitlines())
    return {each["check"]: each for each in findings if each["state"] != "ok"}


def test_the_rules_hold_in_a_home_on_nfs(nfs_home, sandbox, workspace):
    box = sandbox()
    for _ in "first", "cached":
        assert box.read("README") == box.write("src/main.c") == box.read("../.bashrc") == OK
        assert box.read(".env") == box.write(".git/config") == box.create(".envrc") == "EACCES"
        assert box.read("../elsewhere/notes") == box.write("../.bashrc") == "EACCES"
        assert box.read("../.ssh/id_ed25519") == "ENOENT"
    assert box.create(".ENVRC") == box.attempt("rename", ".ENVRC", "src/moved") == OK
    assert box.denial(target=str(workspace / ".env"))["rule"].startswith("deny ")
    assert not doctor(workspace).keys() & {"home", "workspace"}


def test_another_folder_of_the_same_filesystem_is_not_taken_for_the_home(nfs_home, sandbox, mount):
    """Both are roots of one superblock, and have the same names in them."""
    box = sandbox()
    other = mount(Path("/run/bob"), "-t", "nfs4", "127.0.0.1:/export/bob")
    assert os.stat(other).st_dev == os.stat(nfs_home).st_dev
    assert box.read(other / "project/README") == "EACCES" and box.read("README") == OK
    whole = mount(Path("/run/all"), "-t", "nfs4", "127.0.0.1:/export")
    box = sandbox("--read", whole)
    assert box.read(whole / "dev/.ssh/id_ed25519") == "ENOENT"
    assert box.read(whole / "dev/project/.env") == "EACCES" and box.write("README") == OK


def test_a_denied_file_that_is_removed_while_in_use_stays_denied(nfs_home, sandbox, workspace):
    box = sandbox()
    held = box.call("open", ".env", os.O_PATH)
    (workspace / ".env").unlink()
    renamed, = workspace.glob(".nfs*")
    assert box.read(renamed) == box.read(f"/proc/self/fd/{held}") == "EACCES"
    assert box.attempt("link", renamed, "copy") == "EACCES" and box.create("nfs") == OK


def test_git_works_in_a_home_on_nfs(nfs_home, workspace):
    run("sh", "-ec", "git add .; git commit -qm first; git switch -qc other;"
        "mkdir .vscode; echo 1 >.vscode/tasks.json;"
        "git add .vscode; git commit -qm tasks; git switch -q -", cwd=workspace, check=True)
    done = cgfence("run", "--", "sh", "-ec", """
        echo new >file; git add file; git commit -qm file
        git switch -q other; cat .vscode/tasks.json; git switch -q -
        git config branch.other.rebase true; git config core.pager evil || echo refused
        git init -q made; git -C made commit -q --allow-empty -m first; git gc -q
        """, cwd=workspace, timeout=300)
    assert (done.returncode, done.stdout) == (0, "1\nrefused\n"), done.stderr
    assert "rebase = true" in (workspace / ".git/config").read_text()
    assert str(workspace / "made") in done.stderr or "made/.git" in done.stderr


def test_doctor_tells_of_a_server_that_says_nothing_of_names(server, workspace, home, mount):
    as_root("cp", "-a", home, server / "old")
    mount(home, "-t", "nfs", "-o", "vers=3,nolock,port=2049,mountport=20048,mountproto=tcp",
          f"127.0.0.1:{server}/old")
    finding = doctor(workspace)["home"]
    assert finding["state"] == "failed" and "vers=4" in finding["fix"]
    refused = cgfence("run", "--", "true", cwd=workspace)
    assert refused.returncode == 125 and "vers=4" in refused.stderr


def test_a_server_that_folds_case_is_refused(server, mount, disk, home):
    """Older servers deny that they do."""
    stick = mount(server / "stick", "-o", "loop,uid=1000,gid=1000", disk("mkfs.vfat"))
    (stick / "README").touch()
    as_root("exportfs", "-i", "-o", "rw,fsid=1,no_root_squash", f"127.0.0.1:{stick}")
    shared = mount(home / "shared", "-t", "nfs4", "127.0.0.1:/export/stick")
    assert doctor(shared)["workspace"]["state"] == "failed"
    assert cgfence("run", "--", "true", cwd=shared).returncode == 125
    as_root("exportfs", "-u", f"127.0.0.1:{stick}")


@pytest.fixture
def folding(mount, disk, home):
    root = mount(home / "disk", "-o", "loop", disk("mkfs.ext4", "-q", "-O", "casefold"))
    as_root("chattr", "+F", make_folder(root / "games"))
    return make_folder(root / "games/project")


def test_a_workspace_that_folds_case_is_refused_at_once(folding):
    exact = make_folder(folding.parent.parent / "exact")
    assert f"{folding.parent} folds the case" in doctor(folding)["workspace"]["detail"]
    refused = cgfence("run", "--", "true", cwd=folding)
    assert refused.returncode == 125 and "folds the case" in refused.stderr
    assert "workspace" not in doctor(exact)
    assert cgfence("run", "--", "true", cwd=exact).returncode == 0


def test_a_copy_brings_no_protected_name_into_a_folder_that_folds_case(folding, home):
    for name in "README", "Café", ".Mcp.json":
        make_file(folding / name, "mine\n")
    policy = make_file(home / "own.yaml", "{version: 1, extends: [base], "
                                          "files: {protect: [Makefile]}}")
    cgfence("run", "-p", policy, "--copy", "--name", "folded", "--", "sh", "-ec", """
        touch Notes .ENVRC .m\u200ccp.json makefile head; mkdir .VSCode; touch .VSCode/tasks.json
        echo new | tee README Café .Mcp.json""", cwd=folding, check=True)
    cgfence("apply", "folded", cwd=folding)
    assert {each.name: each.read_text() for each in folding.iterdir()} == {
        "Notes": "", "README": "new\n", "Café": "new\n", ".Mcp.json": "mine\n"}


def test_a_copy_leaves_out_a_denied_name_in_any_case(folding):
    for name in "README", ".Env", "Env":
        make_file(folding / name)
    listed = cgfence("run", "--copy", "--", "ls", "-A", cwd=folding, check=True)
    assert listed.stdout.split() == ["Env", "README"]


@pytest.mark.parametrize("name, move", [(".ENVRC", "aside"), ("Notes", "create")])
def test_a_commit_brings_no_protected_name_into_a_folder_that_folds_case(folding, name, move):
    run("sh", "-ec", "git init -q; git commit -q --allow-empty -m first", cwd=folding, check=True)
    cgfence("run", "--copy", "--name", "folded", "--", "sh", "-ec",
            f"git switch -qc other; echo new >{name}; git add .; git commit -qm new;"
            "git switch -q -", cwd=folding, check=True)
    lines = cgfence("apply", "--json", "folded", cwd=folding).stdout.splitlines()
    assert [each["move"] for each in map(json.loads, lines) if each["type"] == "ref"] == [move]


def test_no_copy_is_made_where_one_file_has_several_names(mount, disk, home):
    stick = mount(home / "stick", "-o", "loop,uid=1000,gid=1000", disk("mkfs.vfat"))
    (stick / "README").touch()
    refused = cgfence("run", "--copy", "--", "true", cwd=stick)
    assert refused.returncode == 125 and "it is on vfat" in refused.stderr
