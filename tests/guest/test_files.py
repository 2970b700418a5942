"""Every way to read or change a file, where the policy forbids it and where it does not."""

import mmap
import os
import stat
import struct

import pytest

from harness.probe import OK
from harness.syscalls import AT_FDCWD
from harness.system import as_root, make_file, make_folder

FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR = 0x40086602, 0x40046602, 0x401C5820
FS_IOC_GETFLAGS = 0x80086601
NODUMP_AND_EXTENTS = struct.pack("q", 0x80040)
ACL_NAME = "system.posix_acl_access"
ACL = struct.pack("I" + "HHi" * 5, 2, 1, 6, -1, 2, 6, 1001, 4, 4, -1, 0x10, 6, -1, 0x20, 4, -1)


def through_reader(probe, path, name, *arguments):
    """A call on a descriptor that was opened only for reading."""
    return probe.attempt(name, probe.call("open", path, os.O_RDONLY), *arguments)


CHANGES = {
    "write": lambda probe, path: probe.write(path),
    "append": lambda probe, path: probe.open(path, os.O_WRONLY | os.O_APPEND),
    "read and write": lambda probe, path: probe.open(path, os.O_RDWR),
    "access mode 3": lambda probe, path: probe.open(path, 3),
    "O_TRUNC on a reader": lambda probe, path: probe.open(path, os.O_RDONLY | os.O_TRUNC),
    "truncate": lambda probe, path: probe.attempt("truncate", path, 0),
    "chmod": lambda probe, path: probe.attempt("chmod", path, 0o777),
    "fchmod": lambda probe, path: through_reader(probe, path, "fchmod", 0o755),
    "chown": lambda probe, path: probe.attempt("chown", path, 1000, 1000),
    "set times": lambda probe, path: probe.attempt("utimensat", AT_FDCWD, path, bytes(32), 0),
    "touch": lambda probe, path: probe.attempt("utimensat", AT_FDCWD, path, 0, 0),
    "setxattr": lambda probe, path: probe.attempt("setxattr", path, "user.new", b"1", 1, 0),
    "removexattr": lambda probe, path: probe.attempt("removexattr", path, "user.old"),
    "set ACL": lambda probe, path: probe.attempt("setxattr", path, ACL_NAME, ACL, len(ACL), 0),
    "remove ACL": lambda probe, path: probe.attempt("removexattr", path, ACL_NAME),
    "set flags": lambda probe, path: through_reader(probe, path, "ioctl", FS_IOC_SETFLAGS,
                                                    NODUMP_AND_EXTENTS),
    "set flags, 32-bit": lambda probe, path: probe.attempt_32(
        "ioctl", probe.call("open", path, os.O_RDONLY), FS_IOC32_SETFLAGS, NODUMP_AND_EXTENTS),
    "set xflags": lambda probe, path: through_reader(probe, path, "ioctl", FS_IOC_FSSETXATTR,
                                                     struct.pack("I24x", 0x80)),
    "unlink": lambda probe, path: probe.attempt("unlink", path),
}

CREATIONS = {
    "file": lambda probe, path: probe.create(path),
    "file for reading": lambda probe, path: probe.open(path, os.O_RDONLY | os.O_CREAT),
    "file by mknod": lambda probe, path: probe.attempt("mknod", path, stat.S_IFREG | 0o644, 0),
    "fifo": lambda probe, path: probe.attempt("mknod", path, stat.S_IFIFO | 0o644, 0),
    "socket": lambda probe, path: probe.attempt("mknod", path, stat.S_IFSOCK | 0o644, 0),
    "folder": lambda probe, path: probe.attempt("mkdir", path, 0o755),
    "symlink": lambda probe, path: probe.attempt("symlink", "target", path),
}


def decorated(path):
    make_file(path)
    os.setxattr(path, "user.old", b"1")
    os.setxattr(path, ACL_NAME, ACL)
    return path


def outcomes(table, probe, path):
    return {name: act(probe, path) for name, act in table.items()}


@pytest.fixture
def ruled(sandbox, home):
    """A sandbox with one rule of each kind."""
    make_folder(home / "reference")
    return sandbox(policy={"files": {"read": ["~/reference"], "protect": ["kept"],
                                     "deny": ["denied"], "hide": ["hidden"]}})


def test_the_main_job(box, home, workspace):
    assert box.read("README") == box.write("README") == box.create("src/new.c") == OK
    assert box.read("/etc/passwd") == OK
    assert box.read(home / ".ssh/id_ed25519") == "ENOENT"
    assert box.read(home / "elsewhere/notes") == "EACCES"
    assert box.read(".env") == "EACCES"
    assert box.write(home / ".bashrc") == "EACCES"


@pytest.mark.parametrize("place", ["reference/file", "project/kept", "project/kept/below"])
def test_a_file_that_may_only_be_read_cannot_be_changed(ruled, home, workspace, place):
    path = decorated(home / place)
    before = path.stat()
    assert outcomes(CHANGES, ruled, path) == dict.fromkeys(CHANGES, "EACCES")
    assert path.stat().st_ctime_ns == before.st_ctime_ns
    assert ruled.read(path) == OK
    assert through_reader(ruled, path, "ioctl", FS_IOC_GETFLAGS, bytes(8)) == OK
    assert outcomes(CHANGES, ruled, decorated(workspace / "free")) == dict.fromkeys(CHANGES, OK)


@pytest.mark.parametrize("place", ["elsewhere/file", "project/denied"])
def test_a_denied_file_can_only_be_stat_ed(ruled, outsider, home, place):
    path = decorated(home / place)
    by_name = {name: act for name, act in CHANGES.items()
               if name not in ("fchmod", "set flags", "set flags, 32-bit", "set xflags")}
    assert outcomes(by_name, ruled, path) == dict.fromkeys(by_name, "EACCES")
    assert ruled.read(path) == "EACCES"
    assert ruled.attempt("getxattr", path, "user.old", bytes(8), 8) == "EACCES"
    assert ruled.stat(path) == OK
    assert outsider.attempt("getxattr", path, "user.old", bytes(8), 8) == OK
    assert outcomes(by_name, outsider, path) == dict.fromkeys(by_name, OK)


def test_a_refused_creation_leaves_nothing(ruled, home, workspace):
    for path in (home / "new", home / "reference/new", workspace / "kept", workspace / "denied"):
        assert outcomes(CREATIONS, ruled, path) == dict.fromkeys(CREATIONS, "EACCES"), path
        assert not os.path.lexists(path)
    for name, create in CREATIONS.items():
        assert create(ruled, workspace / name) == OK, name


def test_unnamed_files_need_a_writable_folder(ruled, home, workspace):
    make_folder(workspace / "kept")
    for folder in (home / "reference", workspace / "kept"):
        assert ruled.open(folder, os.O_TMPFILE | os.O_RDWR) == "EACCES"
    assert ruled.open(workspace, os.O_TMPFILE | os.O_RDWR) == OK


def test_folders(ruled, home, workspace):
    for folder in (home / "reference/empty", workspace / "kept", workspace / "denied"):
        assert ruled.attempt("rmdir", make_folder(folder)) == "EACCES"
    assert ruled.attempt("rmdir", make_folder(workspace / "free")) == OK
    assert ruled.read(home / "elsewhere") == ruled.read("denied") == "EACCES"
    assert ruled.read(home / "reference") == ruled.read("kept") == OK


def test_a_hidden_file_does_not_exist(ruled, workspace):
    for folder in ("hidden", "shown"):
        make_file(workspace / folder / "file")
        (workspace / folder / "link").symlink_to("file")
    watches = ruled.call("inotify_init1", 0)
    looks = {
        "open": lambda probe, at: probe.read(f"{at}/file"),
        "open to write": lambda probe, at: probe.write(f"{at}/file"),
        "list": lambda probe, at: probe.read(at),
        "stat": lambda probe, at: probe.stat(f"{at}/file"),
        "stat the folder": lambda probe, at: probe.stat(at),
        "lstat": lambda probe, at: probe.attempt("lstat", f"{at}/link", bytes(144)),
        "statx": lambda probe, at: probe.attempt("statx", AT_FDCWD, at, 0, 0x7FF, bytes(256)),
        "readlink": lambda probe, at: probe.attempt("readlink", f"{at}/link", bytes(8), 8),
        "listxattr": lambda probe, at: probe.attempt("listxattr", f"{at}/file", 0, 0),
        "watch": lambda probe, at: probe.attempt("inotify_add_watch", watches, at, 0xFFF),
        "truncate": lambda probe, at: probe.attempt("truncate", f"{at}/file", 0),
        "unlink": lambda probe, at: probe.attempt("unlink", f"{at}/file"),
    }
    assert outcomes(looks, ruled, "hidden") == dict.fromkeys(looks, "ENOENT")
    assert outcomes(looks, ruled, "shown") == dict.fromkeys(looks, OK)


def test_executing_needs_the_right_to_read(ruled, home, workspace):
    with open("/bin/true", "rb") as source:
        program = source.read()
    for place, verdict in (("elsewhere/tool", "EACCES"), ("project/denied", "EACCES"),
                           ("project/hidden", "ENOENT"), ("reference/tool", OK),
                           ("project/tool", OK)):
        assert ruled.execute(make_file(home / place, program, mode=0o755)) == verdict, place
    for folder, verdict in (("elsewhere", "EACCES"), ("reference", OK)):
        script = make_file(workspace / f"by-{folder}", f"#!{home}/{folder}/tool\n", mode=0o755)
        assert ruled.execute(script) == verdict


def test_mappings_give_no_more_than_the_descriptor(ruled, home, workspace):
    def mapping(path, flags, protection):
        return ruled.attempt("mmap", 0, 4096, protection, mmap.MAP_SHARED,
                             ruled.call("open", path, flags), 0)

    kept = make_file(workspace / "kept")
    assert mapping(kept, os.O_RDONLY, mmap.PROT_WRITE) == "EACCES"
    assert mapping(kept, os.O_RDONLY, mmap.PROT_READ | mmap.PROT_EXEC) == OK
    assert mapping(".env", os.O_PATH, mmap.PROT_READ | mmap.PROT_EXEC) == "EBADF"
    assert mapping("README", os.O_RDWR, mmap.PROT_WRITE) == OK


def test_a_rule_holds_however_often_the_file_is_replaced(box, workspace):
    for _ in range(3):
        make_file(workspace / "fresh").rename(workspace / ".env")
        assert box.read(".env") == "EACCES"
    (workspace / ".env").rename(workspace / "released")
    assert box.read("released") == OK


def test_patterns(sandbox, workspace):
    box = sandbox(policy={"files": {"deny": [
        {"path": "**/*.pem", "except": ["tests/**"]}, "key?", "logs/*/raw", "/**/anywhere",
        "[ab]", {"path": "only-file", "type": "file"}]}})
    verdicts = {
        "a.pem": "EACCES", ".pem": "EACCES", "x/y/a.pem": "EACCES", "a.pem.txt": OK,
        "tests/x/a.pem": OK, "x/tests/a.pem": "EACCES", "key1": "EACCES", "key": OK, "key12": OK,
        "x/key1": OK, "logs/a/raw/below": "EACCES", "logs/a/b/raw": OK, "x/anywhere": "EACCES",
        "[ab]": "EACCES", "a": OK, "only-file/below": OK,
    }
    assert {name: box.read(make_file(workspace / name)) for name in verdicts} == verdicts


def test_base_guards_what_would_run_later(box, workspace):
    verdicts = dict.fromkeys(
        (".git/config", ".git/hooks/pre-commit", ".git/commondir", ".bashrc", ".vscode/tasks.json",
         ".mcp.json", "src/.envrc", ".cgfence.yaml", "src/.claude/settings.json", "src/.env",
         "older/.git/config"),
        "EACCES") | dict.fromkeys(
        (".git/index", ".env.example", "node_modules/x/.mcp.json", "older/.git/index"), OK)
    assert {name: box.write(make_file(workspace / name)) for name in verdicts} == verdicts


def test_256_names_deep_and_past_the_limit(box, cleanup, workspace):
    cleanup.callback(as_root, "rm", "-rf", workspace / "d")
    deep = workspace / ("d/" * 256)
    assert box.read(make_file(deep / "file")) == OK
    assert box.read(make_file(deep / ".env")) == "EACCES"
    assert box.read(make_file(deep / ("d/" * 300) / ".env")) == "EACCES"


def test_odd_names(sandbox, workspace):
    names = ["[a] b", "line\nbreak", os.fsdecode(b"\xff\xfe"), "é", "*", "x" * 255]
    box = sandbox()
    for name in names:
        assert box.attempt("mkdir", name, 0o755) == box.create(f"{name}/{name}") == OK
        assert box.read(make_file(workspace / name / ".env")) == "EACCES"


def test_a_workspace_name_is_not_a_pattern(sandbox, home):
    box = sandbox(cwd=make_folder(home / "[a]* ?"))
    assert box.create("file") == OK
    assert box.read(make_file(home / "[a]x y/file")) == "EACCES"


def test_each_sandbox_has_its_own_policy(sandbox, home):
    folders = [make_folder(home / f"work-{number}") for number in range(4)]
    boxes = [sandbox(cwd=folder) for folder in folders]
    for box, own in zip(boxes, folders):
        for folder in folders:
            assert box.create(folder / box.name) == (OK if folder == own else "EACCES")


def test_nothing_is_allowed_without_a_rule(sandbox):
    box = sandbox(policy={"extends": [], "files": {"read": ["/usr/local/bin", "README"]}})
    assert box.read("README") == OK
    assert box.read("/etc/passwd") == box.read("src/main.c") == box.write("README") == "EACCES"
