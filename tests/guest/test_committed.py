"""A `.env.*` file whose content is committed is an ordinary file."""

import pytest

from harness.probe import OK
from harness.system import cgfence, make_file, run


def outside(script, cwd):
    return run("bash", "-ec", script, cwd=cwd, check=True).stdout


@pytest.fixture(autouse=True)
def committed(workspace, home):
    make_file(home / ".gitconfig", "[user]\nname = T\nemail = t@example.org\n")
    make_file(workspace / ".env.test", "A=1\n")
    make_file(workspace / "web/.env.test", "A=1\n")
    outside("git add . && git commit -qm one", workspace)
    make_file(workspace / "api/.env.test", "KEY=secret\n")
    make_file(workspace / ".git/info/exclude", "api\n")


@pytest.mark.parametrize("flags", [(), ("-p", "strict"), ("--copy",)], ids=" ".join)
def test_git_works(shell, flags):
    assert shell("""
        touch .env.test
        git diff
        sed -i s/1/2/ web/.env.test
        git stash -q
        git stash pop -q
        git add -A
        echo B=2 >>.env.test
        git commit -qam two
        git show HEAD:.env.test HEAD:web/.env.test
        cgfence run -q -- cat web/.env.test
        cat api/.env.test .env || echo denied
    """, *flags) == "A=1\nB=2\nA=2\nA=2\ndenied\n"


def test_a_ceiling_still_denies(sandbox, admin):
    admin.ceiling({"files": {"deny": ["**/web/.env.*"]}})
    box = sandbox()
    assert box.read("web/.env.test") == "EACCES"
    assert box.read(".env.test") == OK


def test_no_sandbox_brings_a_secret_to_an_open_path(sandbox, workspace):
    reader = sandbox()
    reader.write_text("web/.env.test", "A=2\n")
    assert reader.attempt("unlink", ".env.test") == OK
    mover = sandbox()
    assert mover.read("web/.env.test") == "EACCES"
    assert reader.attempt("unlink", "web/.env.test") == OK
    assert reader.attempt("rmdir", "web") == OK
    for box in (reader, mover):
        assert box.attempt("rename", "api", "web") == "EXDEV"
    cgfence("reload", mover.name, cwd=workspace, check=True)
    assert mover.attempt("rename", "api", "web") == "EXDEV"
    assert mover.attempt("rename", "api", ".env.test") == OK
    assert reader.read(".env.test/.env.test") == "EACCES"
    assert reader.read("README") == OK


def test_a_file_waits_for_the_sandboxes_that_could_replace_its_folder(sandbox, workspace):
    earlier = sandbox()
    make_file(workspace / "src/.env.test", "A=1\n")
    outside("git add src", workspace)
    later = sandbox()
    assert later.read("src/.env.test") == "EACCES"
    assert later.read("web/.env.test") == OK
    assert "src/.env.test is committed, but stays denied" in later.stderr()
    earlier.finish()
    later.finish()
    assert sandbox().read("src/.env.test") == OK
