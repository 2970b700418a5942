"""Git changes protected files through the broker: what passes, what is refused, and how."""

import json
from pathlib import Path

import pytest

from harness.git import NEXT_STEP, TEAM, TEAMMATE, Shell, outside
from harness.sandbox import make_policy
from harness.system import as_root, cgfence, cgfence_json, make_file, make_folder
from harness.terminal import Terminal

ARCHIVE = Path("/run/team.tar")
SETTINGS = ".vscode/settings.json"
# Makes the branch $1, whose file $2 holds $3, without touching the checkout.
FORGE = """forge() {
    export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD
    git update-index --add --cacheinfo "${4:-100644},$(printf "$3" | git hash-object -w --stdin),$2"
    git update-ref "refs/heads/$1" "$(git commit-tree -p HEAD -m forged "$(git write-tree)")"
    unset GIT_INDEX_FILE
}; forge"""


@pytest.fixture
def app(home):
    if not ARCHIVE.exists():
        outside(TEAM, cwd=home)
        as_root("tar", "-cf", ARCHIVE, "app", cwd=home)
    else:
        outside(f"tar -xf {ARCHIVE}; git -C app update-index --refresh", cwd=home)
    return home / "app"


@pytest.fixture
def start(app, cleanup):
    def started(*flags, folder=app):
        shell = Shell(folder, flags)
        cleanup.callback(shell.close)
        return shell
    return started


def text(path):
    return path.read_text().strip()


def test_a_switch_takes_a_teammates_settings_along(app, start, events):
    shell = start()
    shell.do("git switch team; echo x >work; git add -A; git commit -qm agent")
    assert shell.do("git show --format= --name-only; git status --short") == "work"
    assert text(app / SETTINGS) == "2" and text(app / ".env.test") == "A=2"
    assert not (app / ".claude").exists() and text(app / ".cursor/rules/r") == "1"
    assert shell.do("git rebase -q plain; git status --short; test -x src/.envrc") == ""
    said = shell.close()
    assert events.refusals(shell.name) == 0
    assert f"{app}/{SETTINGS}\n" in said and "commands/a.md (removed)" in said


def test_the_kernel_still_refuses_every_other_way(app, start):
    shell = start()
    for command in f"echo 2 >{SETTINGS}", f"rm {SETTINGS}", "/usr/bin/git config user.name x":
        assert "Permission denied" in shell.attempt(command).output
    assert text(app / SETTINGS) == "1"
    shell.do(f"git restore --source team {SETTINGS}")
    assert text(app / SETTINGS) == "2"


def test_a_login_shell_keeps_the_wrapper(app, start):
    shipped = Path(__file__).parents[2] / "userspace/git/profile.sh"
    make_file(app / "profile.sh", shipped.read_text())
    script = "PATH=/usr/bin; . ./profile.sh; . ./profile.sh; echo $PATH"
    assert start().do(script) == "/usr/local/libexec/cgfence/git:/usr/bin"
    assert outside(script, cwd=app) == "/usr/bin\n"


def test_the_users_own_edit_survives_a_stash_and_the_sandbox(app, start):
    make_file(app / SETTINGS, "mine\n")
    first = start()
    first.do("git stash")
    assert text(app / SETTINGS) == "1"
    first.close()
    start().do("git stash pop")
    assert text(app / SETTINGS) == "mine"


def test_new_content_waits_for_approval(app, start, events):
    shell = start()
    shell.do("echo mine >>docs/c.md; git commit -qam mine; echo unsaved >>src/b.c")
    outside(TEAMMATE, "main", f"echo $'new\\e[2J' >{SETTINGS}; echo 3 >a.c; echo 1 >.envrc",
            cwd=app)
    for command in "git pull --rebase --autostash", "git pull --no-rebase":
        shell.refused(command, app, SETTINGS, ".envrc", NEXT_STEP)
    request = events.wait_for(type="request", sandbox=shell.name, target=app / SETTINGS)
    assert events.wait_for(type="denial", sandbox=shell.name, target=app / SETTINGS)
    waiting = {change["path"]: change for change in cgfence_json("approve")}
    assert set(waiting) == {f"{app}/{SETTINGS}", f"{app}/.envrc"}
    change = waiting[f"{app}/{SETTINGS}"]
    assert request["reason"].endswith(change["id"])
    assert "-1\n+new\\x1b[2J\n" in cgfence("approve", change["id"], check=True).stdout

    assert shell.attempt(f"cgfence approve --yes {change['id']}").status != 0
    cgfence("approve", "--yes", change["id"], check=True)
    assert text(app / SETTINGS) == "1"
    assert SETTINGS not in shell.refused("git pull --no-rebase", app, ".envrc")
    cgfence("approve", "--yes", waiting[f"{app}/.envrc"]["id"], check=True)
    shell.do("git pull --rebase --autostash")
    assert text(app / SETTINGS) == "new\x1b[2J" and shell.do("git status --short") == " M src/b.c"


def test_watch_shows_the_diff(app, start, cleanup):
    shell = start()
    shell.do(f"{FORGE} forged {SETTINGS} 'wanted\\n'")
    shell.refused("git switch forged", app)
    terminal = Terminal(app)
    cleanup.callback(terminal.tmux, "kill-server")
    terminal.enter("cgfence watch")
    terminal.expect("[y] approve this content")
    assert "+wanted" in terminal.screen()
    terminal.keys("y")
    terminal.expect("Approved.")
    shell.do("git switch forged")
    assert "Permission denied" in shell.attempt(f"echo more >>{SETTINGS}").output


def test_forgeries_gain_nothing(app, start):
    shell = start()
    shell.do(f"""{FORGE} content {SETTINGS} evil; forge path .envrc '1\\n'
        forge mode .mcp.json '1\\n' 100755; forge link .mcp.json a.c 120000; forge fine a.c evil""")
    for branch in "content", "path", "mode", "link":
        shell.refused(f"git switch {branch}", app, NEXT_STEP)
    shell.do("git update-ref refs/remotes/origin/team content")
    for command in (f"git checkout origin/team -- {SETTINGS}", f"git rm -q {SETTINGS}",
                    f"git mv {SETTINGS} moved", "git diff HEAD content | git apply",
                    "git worktree add tree path"):
        shell.refused(command, app)
    # A .git of its own does not make src/.envrc another path.
    shell.do("echo 'gitdir: ../.git' >src/.git")
    shell.refused("git -C src checkout HEAD -- .mcp.json", app, "src/.mcp.json")
    shell.do("rm src/.git; git switch fine; git switch main; git branch later content")
    shell.close()

    later = start()
    later.refused("git switch later", app, NEXT_STEP)
    later.do("git switch team")


def test_an_overwritten_object_is_not_the_users(app, start):
    shell = start()
    shell.do(f"""{FORGE} forged {SETTINGS} evil
        file() {{ git rev-parse "$1:.vscode" | sed 's|^..|.git/objects/&/|'; }}
        cp --remove-destination "$(file forged)" "$(file team)" """)
    shell.refused("git switch forged", app, NEXT_STEP)
    shell.do("git switch plain")


def test_sandboxes_side_by_side_do_not_vouch_for_each_other(app, start):
    first = start()
    first.do(f"{FORGE} forged {SETTINGS} evil")
    second = start()
    second.refused("git switch forged", app, NEXT_STEP)
    second.do("git switch team")


def test_branches_and_remotes(app, start):
    outside("git config core.hooksPath .husky/_; git config branch.plain.note kept", cwd=app)
    shell = start()
    shell.do("""git switch -qc topic; git push -qu origin topic; git push -q
        git branch -m plain simple; git branch -qD team; git switch -q team
        git config core.hooksPath .husky/_
        git remote add fork https://fork.example/app; git remote rename fork spoon
        git config branch.topic.pushRemote spoon""")
    assert shell.do("""git config branch.topic.remote; git config branch.simple.note
        git config branch.team.merge; git remote""").split() == [
        "origin", "kept", "refs/heads/team", "origin", "spoon"]
    assert "spoon: https://fork.example/app" in shell.close()


def test_huskys_installer_is_off_and_its_hooks_are_on(app, start):
    show = "echo ${HUSKY-unset}"
    assert start().do(show) == "unset"
    make_file(app / ".husky/_/pre-commit", f"#!/bin/sh\n{show}\n").chmod(0o755)
    outside("git config core.hooksPath .husky/_", cwd=app)
    shell = start()
    assert shell.do(show) == "0"
    assert shell.do("git commit -qm work --allow-empty; git hook run pre-commit") == "unset\nunset"
    assert shell.do("HUSKY=2 git hook run pre-commit") == "2"
    assert cgfence("run", "-q", "--", "git", "hook", "run", "pre-commit", cwd=app,
                   env={"HUSKY": "0"}).stderr == "0\n"


DANGEROUS = {
    "core.hookspath": "git config CORE.hooksPATH x",
    "core.fsmonitor": "git config --file .git/../.git/config core.fsmonitor x",
    "alias.st": "git config alias.st '!x'",
    "include.path": "git config include.path ../x",
    "credential.helper": "git config credential.helper x",
    "remote.origin.url": "git remote set-url origin https://evil.example/x",
    "remote.origin.pushurl": "git remote set-url --push origin https://evil.example/x",
    "remote.origin.uploadpack": "git config remote.origin.uploadpack x",
    "remote.ext.url": "git remote add ext 'ext::sh -c x'",
    "remote.fork.fetch": "git config remote.fork.fetch '+refs/*:refs/*'",
    "remote.pushdefault": "git config remote.pushDefault fork",
    "url.https://evil.example/.insteadof": "git config url.https://evil.example/.insteadOf /",
    "branch.main.remote": "git config branch.main.remote fork",
    "branch.new.remote": "git config branch.new.remote evil.example:x",
    "branch.main.pushremote": "git config branch.main.pushRemote fork",
    "submodule.x.update": "git config submodule.x.update '!x'",
    "core.worktree": "git config core.worktree ../src",
    "core.pager": "git config --rename-section harmless core",
    "commit.gpgsign": "git config --unset commit.gpgsign",
    "remote.fork.url": "git remote remove origin",
}


def test_a_dangerous_key_is_refused_by_name(app, start):
    outside("git config harmless.pager x; git config commit.gpgsign false", cwd=app)
    shell = start()
    shell.do("git remote add fork https://evil.example/x")
    for key, command in DANGEROUS.items():
        shell.refused(command, app, f"the key {key},")
    shell.do("git remote remove fork; git remote remove origin")
    shell.close()
    later = start()
    later.refused("git remote add origin https://evil.example/x", app, "remote.origin.url")
    later.do('git remote add origin "$PWD/servers/app.git"')


ASK = """
import json, os, socket, sys
broker = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
broker.connect(os.environ["TMPDIR"] + "/.cgfence-broker")
for op, path, content in json.load(open(sys.argv[1])):
    file = os.memfd_create("content")
    os.write(file, content.encode())
    request = json.dumps({"v": 1, "op": op, "path": path, "mode": 0o100644}) + "\\n"
    socket.send_fds(broker, [request.encode()], [file])
    reply = json.loads(broker.recv(65536))
    print(reply["answer"] == 0 and reply["errno"] == 0)
"""


def test_the_broker_trusts_no_caller(app, home, start):
    outside("git config include.path one; git config core.pager less; ln -s .vscode link", cwd=app)
    make_file(app / ".claude/settings.local.json", "{}\n")
    make_file(app / ".env", "TOKEN=secret\n")
    config = (app / ".git/config").read_text()
    include = "[include]\n\tpath = one\n"
    hidden = "[user]\nname = x\\\n"
    requests = [
        ("write", f"{app}/.git/config", config + "[core]fsmonitor\n"),
        ("write", f"{app}/.git/config", config + '[remote.origin]\nURL = "https://evil.example"\n'),
        ("write", f"{app}/.git/config", include + config.replace(include, "")),
        ("write", f"{app}/.git/config", config.replace(include, hidden + include)),
        ("write", f"{app}/.git/config", config + "\0[core]\nfsmonitor = x\n"),
        ("remove", f"{app}/.git/config", ""),
        ("write", f"{app}/.git/hooks/pre-commit", ""),
        ("write", f"{app}/.git/modules/x/hooks/pre-commit", ""),
        ("write", f"{app}/.git/modules/x/t123456", "testing"),
        ("write", f"{app}/.git/commondir", "../..\n"),
        ("write", f"{app}/link/settings.json", "evil\n"),
        ("write", f"{app}/src/../{SETTINGS}", "evil\n"),
        ("write", f"{home}/.bashrc", "1\n"),
        ("write", f"{app}/.env", "TOKEN=secret\n"),
        ("remove", f"{app}/.env", ""),
        ("remove", f"{app}/.claude/settings.local.json", ""),
        ("undo", f"{app}/{SETTINGS}", ""),
        ("checkout", f"{app}/src/.git", ""),
        ("write", f"{app}/src/.envrc", "evil\n"),
        ("write", f"{app}/{SETTINGS}", "2\n"),
        ("write", f"{app}/.git/config", config + "# a note\n[user]\nname = x\n"),
    ]
    make_file(app / "ask.py", ASK)
    make_file(app / "requests.json", json.dumps(requests))
    shell = start()
    answers = shell.do("mkdir -p .git/modules/x src/.git; python3 ask.py requests.json").split()
    assert [request for request, answer in zip(requests, answers, strict=True)
            if answer == "True"] == [requests[-4], *requests[-2:]]
    assert text(app / SETTINGS) == "2"


def test_worktrees_new_and_earlier(app, start):
    outside("git worktree add -q trees/a team; git worktree add -q trees/b plain", cwd=app)
    make_file(app / "trees/b/.claude/settings.local.json", "{}\n")
    shell = start()
    shell.refused("git worktree remove --force trees/b", app, "settings.local.json")
    shell.do("""git worktree remove trees/a; test ! -e trees/a; test ! -e .git/worktrees/a
        git worktree add -q trees/a team; git worktree add -q .claude/worktrees/w
        git -C .claude/worktrees/w switch -q --detach team""")
    for tree in "trees/a", ".claude/worktrees/w":
        assert shell.do(f"git -C {tree} status --short; cat {tree}/{SETTINGS}") == "2"
    shell.do("git worktree remove .claude/worktrees/w; git worktree remove trees/a")
    assert [path.name for path in (app / ".git/worktrees").iterdir()] == ["b"]


def test_a_linked_worktree_as_the_workspace(app, home, start):
    outside("git worktree add -q ../linked", cwd=app)
    shell = start(folder=home / "linked")
    shell.do("git switch -q team; git branch -qu origin/team; git sparse-checkout set docs")
    assert not (home / "linked/.vscode").exists() and text(app / SETTINGS) == "1"
    shell.refused("git worktree remove --force ../linked", home / "linked")


def test_submodules(app, home, start):
    outside("""git submodule -q add ./../lib.git lib; git commit -qm lib; git push -q
        git clone -q servers/app.git ../fresh""", cwd=app)
    shell = start("--read", app / "servers", folder=home / "fresh")
    shell.do("git submodule -q update --init; git -C lib switch -qc topic origin/main")
    assert shell.do("git status --short; git -C lib config core.filemode") == "true"
    assert (home / "fresh/lib/link").is_symlink()
    assert text(home / "fresh/lib/.claude/commands/lib.md") == "2"
    shell.refused("git -C lib config core.pager x", home / "fresh", "core.pager")
    assert f"{home}/fresh/lib\n" in shell.close()

    shell = start()
    shell.do("git -C lib checkout -q HEAD~")
    assert text(app / "lib/.claude/commands/lib.md") == "1"
    shell.do("git submodule -q deinit -f lib; git submodule -q update --init")
    assert text(app / "lib/.claude/commands/lib.md") == "2"


def test_a_third_partys_clone_is_whole_and_named(app, start):
    outside("git config core.editor tools/lib.c", cwd=app)
    shell = start()
    shell.refused("git clone -q servers/lib.git tools", app, "tools/lib.c")
    shell.do("git clone -q servers/lib.git one; git clone -q servers/lib.git two; rm -rf two/.git")
    assert shell.do("git -C one status --short; cat one/.claude/commands/lib.md") == "2"
    said = shell.close()
    assert f"{app}/one/.git: a git repository" in said
    assert f"{app}/two/.claude/commands/lib.md" in said and "one/.claude" not in said


def test_a_subfolder_never_leaves_the_rest_stale(app, start):
    outside("git switch -qc inner; echo 3 >src/b.c; git commit -qam inner; git switch -q main",
            cwd=app)
    shell = start(folder=app / "src")
    for command in "git switch team", "git rebase plain", "git reset --hard team":
        shell.refused(command, app, f"--workspace {app}")
    shell.do("git switch -q inner")
    assert outside("git status --short; cat src/b.c", cwd=app) == "3\n"


def test_rules_that_no_check_lifts(app, start, admin):
    reader = start("-p", "read-only")
    assert reader.attempt("git config user.name x").status != 0
    assert reader.attempt("git restore --source team .vscode").status != 0
    closed = start("--without", "${tmp}/.cgfence-broker")
    closed.refused("git switch team", app, "no checked writes")
    shell = start()
    shell.refused("cgfence run -q -- git switch team", app, "no checked writes")
    admin.ceiling({"files": {"protect": [".vscode"]}})
    shell.refused("git switch team", app, SETTINGS)
    assert text(app / SETTINGS) == "1"
    shell.do("git switch plain")


def test_while_the_daemon_is_down(app, start, daemon):
    shell = start()
    shell.do("true")
    daemon.kill()
    shell.do("git switch -q --detach plain~")
    shell.refused("git switch team", app, "cgfenced")
    daemon.start()
    shell.do("git switch -q team")


def test_a_grant_makes_the_check_needless(app, start):
    shell = start("-p", make_policy({"files": {"protect": ["docs"]}}))
    shell.do(f"{FORGE} forged docs/c.md new; git switch -q plain")
    shell.refused("git switch forged", app, NEXT_STEP)
    cgfence("allow", shell.name, "--write", app / "docs", check=True)
    shell.do("git switch forged")


def test_in_a_copy(app, start):
    shell = start("--copy")
    shell.do("git switch -q team; git branch -qu origin/team; git worktree add -q tree plain")
    assert shell.do(f"cat {SETTINGS} tree/{SETTINGS}").split() == ["2", "1"]
    assert shell.attempt(f"git -C {app} restore --source team .vscode").status != 0
    assert text(app / SETTINGS) == "1"
    shell.do(f"git worktree remove tree; {FORGE} forged {SETTINGS} 'new\\n'")
    assert NEXT_STEP in shell.attempt("git merge forged").output
    cgfence("approve", "--yes", cgfence_json("approve")[0]["id"], check=True)
    shell.do("git merge -q forged")
    shell.close()
    cgfence("apply", shell.name, cwd=app, check=True)
    assert outside(f"git status --short; git branch --show-current; cat {SETTINGS}",
                   cwd=app).split() == ["team", "new"]


def test_line_ends_and_lfs(home, start):
    top = make_folder(home / "filtered")
    outside("""git init -q; git lfs install --local >/dev/null; mkdir .vscode
        printf '*.json text eol=crlf\\n*.bin filter=lfs -text\\n' >.gitattributes
        for n in 1 2; do
            echo $n | tee .vscode/a.json .vscode/b.bin >c.bin
            git add -A 2>/dev/null; git commit -qm $n
        done""", cwd=top)
    shell = start(folder=top)
    assert shell.do("git checkout -q HEAD~; git status --short") == ""
    assert [(top / name).read_bytes() for name in (".vscode/a.json", ".vscode/b.bin", "c.bin")] == [
        b"1\r\n", b"1\n", b"1\n"]


def test_where_ptrace_is_restricted(app, start, cleanup):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    cleanup.callback(scope.write_text, scope.read_text())
    shell = start()
    scope.write_text("1")
    assert shell.do("git switch -q team") == "" and text(app / SETTINGS) == "2"
    scope.write_text("2")
    assert "without checked writes" in shell.attempt("git switch -q main").output
    assert text(app / SETTINGS) == "2"


def test_content_from_before_a_path_was_protected_does_not_pass(app, start):
    make_file(app / "ask.py", ASK)
    make_file(app / "requests.json", json.dumps([("write", f"{app}/a.c", "evil\n")]))
    first = start()
    first.do("echo evil >a.c; python3 ask.py requests.json; git restore a.c")
    first.do(f"{FORGE} x a.c 'evil\\n'")
    first.close()
    later = start("-p", make_policy({"files": {"protect": ["a.c"]}}))
    later.refused("git switch x", app, NEXT_STEP)
    later.do("git switch team")


def test_git_stays_an_ordinary_process(app, start):
    shell = start()
    shell.do("git switch -q team <&- >&-")
    assert shell.attempt("git -c alias.x='!exit 7' x").status == 7
    assert shell.attempt("timeout 1 git -c alias.x='!exec sleep 60 >&- 2>&-' x").status == 124
    assert shell.do("echo in | git -c alias.x='!cat' x") == "in"
    shell.do("""git -c alias.x='!(while ! test -e go; do sleep .1; done; mkdir late) >&- 2>&- &' x
        touch go; timeout 30 sh -c 'until test -d late; do sleep .1; done'""")
