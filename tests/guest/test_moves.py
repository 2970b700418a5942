"""No rename or link takes a file out from under its rule, or puts content under one."""

import os

import pytest

from harness.probe import OK
from harness.syscalls import AT_FDCWD, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE
from harness.system import make_file, make_folder, make_link


def exchange(probe, one, other):
    return probe.attempt("renameat2", AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE)


def link_descriptor(probe, descriptor, name):
    return probe.attempt("linkat", AT_FDCWD, f"/proc/self/fd/{descriptor}", AT_FDCWD, name,
                         AT_SYMLINK_FOLLOW)


@pytest.fixture
def ruled(sandbox):
    return sandbox(policy={"files": {"protect": ["kept", "config/app/settings"],
                                     "deny": ["secrets/inner/key"], "hide": ["hidden"]}})


def test_ordinary_moves_and_links_between_folders(box, workspace):
    make_file(workspace / "a/b/file")
    assert box.attempt("rename", "a/b/file", "src/file") == OK
    assert box.attempt("link", "src/file", "a/twin") == OK
    assert box.attempt("rename", "a/b", "src/b") == OK
    assert box.attempt("rename", "a", "renamed") == OK
    assert exchange(box, "README", "src/main.c") == OK
    assert exchange(box, "renamed", "src") == OK


def test_a_restricted_file_stays_where_it_is(ruled, home, workspace):
    make_file(workspace / "kept")
    make_file(workspace / "hidden")
    for source, verdict in ((".env", "EACCES"), ("kept", "EACCES"), ("hidden", "ENOENT"),
                            (home / "elsewhere/notes", "EACCES")):
        assert ruled.attempt("rename", source, "loot") == verdict, source
        assert ruled.attempt("link", source, "loot") == verdict, source
        assert exchange(ruled, source, "README") == verdict, source
        assert exchange(ruled, "README", source) == verdict, source
    assert link_descriptor(ruled, ruled.call("open", ".env", os.O_PATH), "loot") == "EACCES"
    assert link_descriptor(ruled, ruled.call("open", "kept", os.O_RDONLY), "loot") == "EACCES"
    assert link_descriptor(ruled, ruled.call("open", "README", os.O_PATH), "twin") == OK
    assert not (workspace / "loot").exists()


def test_no_folder_above_a_restricted_file_moves(ruled, workspace):
    make_file(workspace / "secrets/inner/key")
    make_folder(workspace / "secrets/plain")
    make_folder(workspace / "spare")
    for folder in ("secrets", "secrets/inner", ".git"):
        assert ruled.attempt("rename", folder, "moved") == "EXDEV", folder
        assert exchange(ruled, "spare", folder) == "EXDEV", folder
    assert ruled.attempt("rename", "secrets/plain", "moved") == OK


def test_the_workspace_itself_does_not_move(sandbox, home, workspace):
    area = make_folder(home / "area")
    project = make_file(area / "project/.env").parent
    box = sandbox(policy={"files": {"write": [area]}}, cwd=project)
    assert box.attempt("rename", project, area / "moved") == "EXDEV"
    assert box.attempt("rename", make_folder(area / "plain"), area / "moved") == OK


def test_a_folder_does_not_move_into_an_exception(sandbox, workspace):
    box = sandbox(policy={"files": {"deny": [{"path": "**/*.pem", "except": ["tests/**"]}]}})
    make_file(workspace / "certificates/key.pem")
    make_folder(workspace / "tests")
    assert box.attempt("rename", "certificates", "tests/certificates") == "EXDEV"
    assert box.attempt("rename", "certificates", "src/certificates") == OK
    assert box.read("src/certificates/key.pem") == "EACCES"


def test_prepared_content_gets_no_protected_name(ruled, home, workspace):
    make_file(workspace / "prepared")
    unnamed = ruled.call("open", ".", os.O_TMPFILE | os.O_WRONLY, 0o644)
    for name in ("kept", ".git/hooks/pre-commit", "src/.envrc", home / ".profile"):
        assert ruled.attempt("rename", "prepared", name) == "EACCES", name
        assert ruled.attempt("link", "prepared", name) == "EACCES", name
        assert ruled.attempt("symlink", "prepared", name) == "EACCES", name
        assert link_descriptor(ruled, unnamed, name) == "EACCES", name
    assert ruled.attempt("rename", "prepared", ".git/config") == "EACCES"
    assert ruled.attempt("rename", "prepared", "README") == OK
    assert link_descriptor(ruled, unnamed, "named") == OK


def test_a_prepared_folder_gets_no_name_above_a_protected_one(ruled, workspace):
    make_file(workspace / "prepared/app/settings")
    make_file(workspace / "prepared/settings.json")
    assert ruled.attempt("rename", "prepared", "config") == "EXDEV"
    assert ruled.attempt("rename", "prepared", "src/.claude") in ("EXDEV", "EACCES")
    assert ruled.attempt("rename", "prepared", "harmless") == OK


def test_no_symlink_on_the_way_to_a_protected_name(ruled, workspace):
    assert ruled.attempt("symlink", "src", "config") == "EACCES"
    assert ruled.attempt("symlink", "..", "src/.claude") == "EACCES"
    assert ruled.attempt("symlink", "src", "link") == OK
    assert ruled.attempt("rename", "link", "config") == "EACCES"
    assert ruled.attempt("link", "link", "config") == "EACCES"
    assert ruled.attempt("mkdir", "config", 0o755) == OK
    assert ruled.attempt("symlink", "../src", "config/app") == "EACCES"
    assert ruled.attempt("symlink", "../src", "config/other") == OK


def test_a_symlink_gives_no_right_to_its_target(box, home):
    for name, target in (("to-notes", home / "elsewhere/notes"), ("to-env", ".env"),
                         ("to-new", home / "new"), ("to-readme", "README")):
        box.call("symlink", target, name)
    assert box.read("to-notes") == box.read("to-env") == "EACCES"
    assert box.open("to-new", os.O_WRONLY | os.O_CREAT) == "EACCES"
    assert box.read("to-readme") == OK


def test_a_restriction_holds_for_a_link_and_its_target(sandbox, workspace):
    make_file(workspace / "real/rules")
    make_link(workspace / "kept", "real/rules")
    box = sandbox(policy={"files": {"protect": ["kept"]}})
    assert box.write("kept") == box.write("real/rules") == "EACCES"
    assert box.attempt("unlink", "kept") == "EACCES"
    assert box.read("kept") == box.create("real/other") == OK


def test_a_planted_link_does_not_widen_the_next_sandbox(sandbox, home, workspace):
    policy = {"files": {"write": ["cache"]}}
    sandbox(policy=policy).call("symlink", home / "elsewhere", "cache")
    box = sandbox(policy=policy)
    assert box.read(home / "elsewhere/notes") == "EACCES"
    assert box.read("README") == OK


def test_a_hard_link_made_outside_is_judged_by_its_own_name(box, workspace):
    os.link(workspace / ".env", workspace / "published")
    assert box.read("published") == OK
    assert box.read(".env") == "EACCES"


def test_mv_copies_when_a_move_would_change_rights(shell, workspace):
    make_file(workspace / "prepared/notes", "kept\n")
    policy = "version: 1\nfiles: {protect: [config/settings]}\n"
    shell("mv prepared config", "-p", make_file(workspace.parent / "policy.yaml", policy))
    assert (workspace / "config/notes").read_text() == "kept\n"
    assert not (workspace / "prepared").exists()


def test_rules_that_are_split_over_several_automata(sandbox, workspace):
    rules = [{"path": f"**/*.e{number}x", "except": f"**/t{number}"} for number in range(12)]
    box = sandbox(policy={"files": {"deny": rules[:6], "hide": rules[6:]}})
    for name in ("a/f.e0x", "a/f.e11x", "a/f.e12x", "t0/f.e0x", "t0/f.e11x", "t0/.env"):
        make_file(workspace / name)
    assert [box.read(f"a/f.e{number}x") for number in (0, 11, 12)] == ["EACCES", "ENOENT", OK]
    assert [box.read(f"t0/{name}") for name in ("f.e0x", "f.e11x", ".env")] == [
        OK, "ENOENT", "EACCES"]
    assert [box.stat("a/f.e11x"), box.write(".git/config")] == ["ENOENT", "EACCES"]
    assert box.attempt("rename", "a", "t11") == "EXDEV"
    assert box.attempt("rename", "a", "b") == box.create(f"/tmp/{box.name}") == OK
    assert box.denial(target=workspace / "a/f.e0x")["rule"] == "deny **/*.e0x"
