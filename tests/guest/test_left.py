"""What cannot be refused is listed when the sandbox ends."""

import pytest

from harness.probe import OK
from harness.system import cgfence, make_file, run


@pytest.fixture
def leave(workspace, events):
    """leave(script) returns the stop event's paths, from the workspace, and the closing lines."""
    def start(script):
        ended = cgfence("run", "--name", "job", "--", "bash", "-ec", script, cwd=workspace,
                        check=True, timeout=180)
        stop = events.wait_for(type="stop", sandbox="job")
        return stop, ended.stderr
    return start


def paths(stop, workspace):
    return sorted(entry["path"].removeprefix(f"{workspace}/") for entry in stop["left"])


def test_repositories_and_links_are_listed(leave, workspace):
    stop, lines = leave("""
        git init -q made; git init -q --bare src/bare; echo 'gitdir: x' >src/.git
        ln -s ~/.ssh/id_ed25519 key; ln -s .env notes; ln -s ../.. $'src/up\\e[2J'
        git init -q gone; rm -rf gone; ln -s ~ removed; rm removed
        ln -s README harmless; ln -s /usr/bin/python3 python; git init -q "$TMPDIR/scratch"
    """)
    assert paths(stop, workspace) == ["key", "made/.git", "notes", "src/.git", "src/bare/HEAD",
                                      "src/up\x1b[2J"]
    assert "left_incomplete" not in stop and stop["denials"] == 0
    assert f"{workspace}/key -> /home/dev/.ssh/id_ed25519: a link that leads out" in lines
    assert f"{workspace}/made/.git: a git repository" in lines
    assert "src/up\\x1b[2J" in lines and "\x1b" not in lines


def test_ordinary_work_leaves_nothing(leave):
    stop, lines = leave("echo x >>README; git add README; git commit -qm x; mkdir a; mv a b")
    assert stop["left"] == [] and "left" not in lines


def test_moves_are_followed(leave, workspace):
    stop, _ = leave("""
        mkdir -p a/b/c "$TMPDIR/packed" full/x; ln -s ../../.bashrc a/b/c/link; git init -q a/repo
        mv a/b/c top; mv a renamed
        ln -s ~ "$TMPDIR/packed/home"; mv "$TMPDIR/packed" .
        ln -s ~ first; mv first second
        if mv -T renamed full 2>/dev/null; then exit 1; fi
    """)
    assert paths(stop, workspace) == ["packed/home", "renamed/repo/.git", "second", "top/link"]


def test_an_unfinished_rebase_is_listed(leave, workspace):
    run("bash", "-ec", """
        git add README; git commit -qm one; git commit -q --allow-empty -m two
        GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~
    """, cwd=workspace, check=True)
    stop, lines = leave("ln .git/rebase-merge/git-rebase-todo todo; echo 'exec id' >>todo")
    assert paths(stop, workspace) == [".git/rebase-merge/git-rebase-todo"]
    assert "unfinished rebase" in lines


def test_a_parent_answers_for_its_child(leave, workspace):
    stop, _ = leave("cgfence run -q -- git init -q made")
    assert paths(stop, workspace) == ["made/.git"]


def test_a_closed_folder_hides_nothing(leave, workspace):
    stop, lines = leave("mkdir a; git init -q a/made; ln -s ~ a/link; chmod 0 a")
    assert paths(stop, workspace) == ["a/link", "a/made/.git"]
    assert stop["left_incomplete"] and "Not all that job left" in lines


def test_a_flood_is_owned_up_to(leave, workspace):
    make_file(workspace / "flood.py", "import os\nfor n in range(5000): os.symlink('/', f'l{n}')")
    stop, _ = leave("git init -q made; python3 -S flood.py")
    assert stop["left"][0]["path"] == f"{workspace}/made/.git"
    assert len(stop["left"]) == 100 and stop["left_more"] > 0 and stop["left_incomplete"]


def test_the_list_outlasts_the_daemon(sandbox, daemon, events, workspace):
    box = sandbox(policy={"files": {"report": [{"path": "Makefile", "reason": "the build"}]}})
    assert box.attempt("symlink", "/home/dev", "before") == OK
    daemon.stop()
    assert box.create("Makefile") == OK
    daemon.start()
    box.finish()
    stop = events.wait_for(type="stop", sandbox=box.name)
    assert stop["left"] == [
        {"path": f"{workspace}/Makefile", "what": "the build"},
        {"path": f"{workspace}/before", "what": "a link that leads out of the workspace",
         "target": "/home/dev"}]


def test_a_forged_index_is_listed(leave, workspace):
    stop, lines = leave("""
        mkdir zz node_modules; touch zz/key; git add zz; git init -q node_modules/x
        sed 's|zz/key|../key|' .git/index >.git/index.lock; mv .git/index.lock .git/index
        printf '1111\\t.env\\0' >.git/MERGE_RR
    """)
    assert paths(stop, workspace) == [".git/MERGE_RR", ".git/index", "node_modules/x/.git"]
    assert "a git index that git did not write" in lines


def test_borrowed_objects_in_a_nested_repository_are_listed(leave, workspace):
    run("git", "init", "-q", "older", cwd=workspace, check=True)
    stop, _ = leave("echo ~/elsewhere/.git/objects >older/.git/objects/info/alternates")
    assert paths(stop, workspace) == ["older/.git/objects/info/alternates"]
