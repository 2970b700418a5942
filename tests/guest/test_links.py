"""Links that the user never made widen nothing, and secrets in the agents' folders stay out."""

import fcntl
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness.probe import OK
from harness.system import as_root, cgfence, make_file, make_folder, make_link

FS_IOC_SHUTDOWN = 0x8004587d
WITHOUT_FLUSHING = struct.pack("I", 2)


def test_a_checkouts_link_opens_nothing_from_a_subfolder(sandbox, workspace, home):
    make_link(workspace / ".mailmap", "/")
    make_link(workspace / ".gitattributes", home / "elsewhere/notes")
    make_link(home / ".inputrc", make_file(home / "dotfiles/inputrc"))
    box = sandbox(cwd=workspace / "src")
    assert box.read(home / "elsewhere/notes") == "EACCES"
    assert box.read(home / ".inputrc") == OK


@pytest.mark.parametrize("link_owner, folder_owner, answer", [
    ("dev", "dev", OK), ("other", "dev", "EACCES"), ("dev", "other", "EACCES")])
def test_a_named_link_must_be_the_users_own(link_owner, folder_owner, answer, sandbox, home,
                                            cleanup):
    folder = make_folder("/var/tmp/links", folder_owner)
    cleanup.callback(shutil.rmtree, folder)
    link = make_link(folder / "reference", home / "elsewhere", link_owner)
    assert sandbox("--read", link).read(home / "elsewhere/notes") == answer


def test_another_users_link_above_the_workspace_opens_nothing(sandbox, home, cleanup):
    cleanup.callback(make_link(Path("/var/tmp/CLAUDE.md"), home, "other").unlink)
    job = make_folder("/var/tmp/above")
    cleanup.callback(shutil.rmtree, job)
    box = sandbox("-p", "claude-code", cwd=job)
    assert box.read(home / "elsewhere/notes") == "EACCES"
    assert box.create(job / "new") == OK


def test_a_sandboxs_link_is_not_followed_after_the_clock_steps_back(shell, sandbox, home, cleanup):
    place = make_folder(home / "place")
    make_link(place / "old", make_file(home / "mine"))
    shell("true", "--write", place)
    as_root("date", "-s", "-1 hour")
    cleanup.callback(as_root, "date", "-s", "+1 hour")
    shell(f"ln -s ~/elsewhere {place}/new", "--write", place)
    box = sandbox("--read", place / "new", "--read", place / "old")
    assert box.read(home / "elsewhere/notes") == "EACCES"
    assert box.read(home / "mine") == OK


def test_the_history_outlasts_a_power_cut(mount, disk, workspace, home):
    image = disk("mkfs.ext4", "-q", "-E", "root_owner=1000:1000")
    volume = make_folder(home / "volume")
    as_root("mount", "-o", "loop,commit=600", image, volume)
    cgfence("run", "--", "true", cwd=workspace, env={"HOME": str(volume)}, check=True)
    history = volume / ".local/state/cgfence/writable"
    written = history.read_text()
    root = os.open(volume, os.O_RDONLY)
    fcntl.ioctl(root, FS_IOC_SHUTDOWN, WITHOUT_FLUSHING)
    os.close(root)
    as_root("umount", volume)
    mount(volume, "-o", "loop", image)
    assert history.read_text() == written


def test_cd_through_a_sandboxs_link_does_not_move_the_workspace(shell, workspace, home):
    shell("ln -s ~/elsewhere out; ln -s src in")
    statuses = [cgfence("run", "--", "true", cwd=folder, env={"PWD": str(folder)}).returncode
                for folder in (workspace / "out", workspace / "in")]
    assert statuses == [125, 0]


@pytest.mark.parametrize("preset, login, secrets", [
    ("claude-code", ".claude/.credentials.json", [".claude/ide/1.lock", ".claude/new-token"]),
    ("codex", ".codex/auth.json", [".codex/.env", ".codex/.credentials.json"]),
    ("gemini", ".gemini/oauth_creds.json", [".gemini/.env", ".gemini/mcp-oauth-tokens.json"])])
def test_an_agent_has_its_login_and_can_leave_no_link_there(preset, login, secrets, sandbox, home):
    for name in (login, *secrets):
        make_file(home / name)
    box = sandbox("-p", preset)
    assert [box.read(home / name) for name in secrets] == ["EACCES", "EACCES"]
    assert box.read(home / login) == box.attempt("unlink", home / login) == OK
    assert box.attempt("symlink", home / ".bashrc", home / login) == "EACCES"
    assert box.attempt("symlink", home / ".bashrc", "prepared") == OK
    assert box.attempt("rename", "prepared", home / login) != OK
    assert box.create(home / login) == OK


def test_only_this_projects_memory_can_be_written(sandbox, workspace, home):
    projects = home / ".claude/projects"
    theirs = make_file(projects / "-home-dev-project-two/memory/MEMORY.md")
    ours = projects / re.sub("[^a-zA-Z0-9]", "-", str(workspace))
    box = sandbox("-p", "claude-code", cwd=workspace / "src")
    assert box.attempt("unlink", theirs) == box.create(projects / "-home-dev-next") == "EACCES"
    assert box.attempt("mkdir", ours, 0o700) == box.create(ours / "session.jsonl") == OK


def test_a_variable_is_dropped_for_its_value(workspace):
    variables = {"INDEX": "https://me:hunter2@example.org", "MIRROR": "https://example.org"}
    result = cgfence("run", "--", "env", cwd=workspace, env=variables, check=True)
    explained = cgfence("explain", "env", "*", cwd=workspace, env=variables)
    assert "MIRROR=" in result.stdout and "credential: INDEX." in result.stderr
    assert explained.returncode == 1 and "Dropped: env INDEX" in explained.stdout
    assert "hunter2" not in result.stdout + result.stderr + explained.stdout
