"""What the kernel does for everyday tools: hard links into stores, and an optional `.env`."""

import os

import pytest

from harness.probe import OK
from harness.system import make_file, make_folder, run

AT_FDCWD, AT_SYMLINK_NOFOLLOW = -100, 0x100


@pytest.fixture
def linked(home, workspace):
    """A package's file that is also in a store outside."""
    path = make_folder(workspace / "node_modules/a") / "index.js"
    os.link(make_file(home / "store/index.js"), path)
    return path


def test_a_hard_link_into_a_store_is_replaced_but_not_changed(box, linked, home):
    assert box.write(linked) == box.attempt("truncate", linked, 0) == "EACCES"
    assert box.attempt("chmod", linked, 0o666) == "EACCES"
    assert box.attempt("setxattr", linked, "user.a", "b", 1, 0) == "EACCES"
    assert "Replace the file" in box.denial(target=linked)["hint"]
    assert box.attempt("link", linked, "alias") == box.attempt("rename", linked, "alias") == "EXDEV"
    assert box.read(linked) == box.attempt("chmod", linked, 0o755) == OK
    assert box.attempt("link", linked, "node_modules/alias") == OK
    assert box.write("node_modules/alias") == "EACCES"
    box.write_text("node_modules/new", "changed")
    assert box.attempt("rename", "node_modules/new", linked) == box.write(linked) == OK
    assert (home / "store/index.js").read_text() == "data\n"


@pytest.mark.parametrize("removal", ["unlink", "rename"])
def test_removing_its_own_name_does_not_open_the_stores_file(removal, box, linked):
    held = f"/proc/self/fd/{box.call('open', linked, os.O_PATH)}"
    box.write_text("node_modules/new", "")
    box.call(removal, *["node_modules/new"] * (removal == "rename"), linked)
    assert box.write(held) == box.attempt("truncate", held, 0) == "EACCES"
    assert box.attempt("linkat", AT_FDCWD, held, AT_FDCWD, "alias", 0x400) == "EXDEV"
    assert box.read(held) == OK


def test_other_hard_links_are_ordinary(box, sandbox, linked):
    assert box.attempt("link", "README", "twin") == box.write("twin") == OK
    assert sandbox("--without", "hard-links").write(linked) == OK


def test_an_unreadable_dotenv_looks_like_a_dangling_link(box, workspace, home):
    make_file(workspace / ".env.example")
    make_file(workspace / ".env.local")
    make_file(home / ".env")

    def answers(path, flags):
        return {box.attempt("newfstatat", AT_FDCWD, path, bytearray(144), flags),
                box.attempt("statx", AT_FDCWD, path, flags, 0xfff, bytearray(256))}

    for path in (".env", ".env.local", "../.env"):
        assert answers(path, 0) == {"ENOENT"} and answers(path, AT_SYMLINK_NOFOLLOW) == {OK}
        assert box.read(path) == "EACCES"
    assert answers(".env.example", 0) == answers("../elsewhere/notes", 0) == {OK}
    assert box.denial(target=workspace / ".env")["rule"] == "deny **/.env"
    assert run("test", "-f", workspace / ".env").returncode == 0
