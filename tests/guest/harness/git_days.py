"""A random day of everyday git, inside a sandbox and on a twin repository outside."""

import random
from pathlib import Path

from .git import TEAM, TEAMMATE, UNDONE, Shell, differences, outside, state
from .system import make_folder

BRANCHES = ["main", "team", "plain", "one", "two"]
FILES = ["a.c", "src/b.c", "docs/c.md", "new.c"]
PROTECTED = [".vscode/settings.json", ".claude/commands/a.md", ".mcp.json", "src/.envrc"]
TREES = ["trees/early", "trees/new", ".claude/worktrees/w"]
COMMANDS = [
    "git switch {branch}", "git switch {branch}", "git switch {branch}", "git checkout {branch}~",
    "git switch -c {branch} origin/{other}", "git switch -c {branch}",
    "git branch -m {branch} {other}", "git branch -D {branch}", "git branch -u origin/{other}",
    "git branch --unset-upstream", "echo {number} >>{file}; git add -A; git commit -m {number}",
    "echo {number} >>{file}", "git commit -am {number}", "git stash", "git stash -u",
    "git stash pop", "git status", "git diff", "git merge {branch}", "git merge --abort",
    "git rebase {branch}", "git rebase --abort", "git cherry-pick {branch}",
    "git cherry-pick --abort", "git revert HEAD", "git reset --hard {branch}",
    "git checkout {branch} -- {protected}", "git restore --staged --worktree .", "git clean -fd",
    "git push -u origin HEAD", "git push", "git pull --rebase", "git pull --no-rebase", "git fetch",
    'git remote add fork "$PWD/servers/lib.git"', "git remote remove fork", "git fetch fork",
    "git remote rename fork spoon; git remote rename spoon fork",
    "git worktree add {tree} -b w{number} {branch}", "git worktree remove --force {tree}",
    "git worktree prune", "git -C {tree} switch --detach {branch}", "git sparse-checkout set docs",
    "git sparse-checkout disable", "git gc", "git tag v{number}",
    "git bisect start team main~; git bisect bad; git bisect reset",
    "git submodule add ./../lib.git lib", "git submodule update --init",
    "git submodule deinit -f lib", "git -C lib checkout HEAD~", "git config pull.rebase true",
    "git config core.bare false",
]
# Only these can make content that nobody has had, bring it in, or clear away what is not git's.
MAY_BE_REFUSED = ("merge", "rebase", "cherry-pick", "revert", "pull", "stash", "clean")
# These are drawn more often once a teammate has changed a protected file.
TAKING_NEWS = ["git pull --no-rebase origin team", "git pull --rebase --autostash origin team",
               "git switch --detach origin/team"]
# A pull names the server's path in its message, and each twin has a server of its own.
SAME_MESSAGES = {"GIT_MERGE_AUTOEDIT": "yes", "GIT_EDITOR": "sed -i 's| of /.*||'"}
SET_UP = TEAM + """
    git worktree add -q trees/early -b early team
    printf 'trees\\n.claude/worktrees\\n' >>.git/info/exclude
"""


def pick(chance):
    return chance.choice(COMMANDS).format(
        branch=chance.choice(BRANCHES), other=chance.choice(BRANCHES), file=chance.choice(FILES),
        protected=chance.choice(PROTECTED), tree=chance.choice(TREES),
        number=chance.randrange(1000))


def comparable(top, env):
    """A fetch's note has the server's path, cut short to fit; the others have the time of day."""
    found = {name: value for name, value in state(top).items()
             if Path(name).name not in ("FETCH_HEAD", "gc.log", "gc.pid")}
    # Tables have random names, so git has to say what is in them.
    for folder in [name for name in found if Path(name).name == "reftable"]:
        found = {name: value for name, value in found.items() if not name.startswith(f"{folder}/")}
        found[folder] = outside("git --git-dir=$1 for-each-ref --include-root-refs "
                                "--format='%(refname) %(objectname) %(symref)' 2>&1 || true",
                                Path(folder).parent, cwd=top, env=env).replace(str(top), "TOP")
    return found


def live_a_day(seed, steps, home, cleanup, env=None):
    chance, env = random.Random(seed), SAME_MESSAGES | (env or {})
    real, twin = (make_folder(home / f"{side}-{seed}") / "app" for side in ("real", "twin"))
    for top in real, twin:
        outside(SET_UP, cwd=top.parent, env=env)
    inside, beside = Shell(real, env=env), Shell(twin, flags=None, env=env)
    cleanup.callback(beside.close)
    cleanup.callback(inside.close)
    log, refused, has_news = [], 0, False
    for step in range(steps):
        if step == steps // 3:
            for top in real, twin:
                outside("if test -d .vscode; then echo mine >.vscode/settings.json; fi", cwd=top)
        if step == steps * 2 // 3:
            for top in real, twin:
                outside(TEAMMATE, "team", "echo new >.vscode/settings.json", cwd=top, env=env)
            has_news = True
        takes_news = has_news and chance.random() < 0.2
        command, before = chance.choice(TAKING_NEWS) if takes_news else pick(chance), state(real)
        result = inside.attempt(command)
        log.append(f"{command} -> {result.status}")
        story = "\n".join([f"seed {seed}:", *log, result.output])
        if UNDONE in result.output:
            assert has_news or any(word in command for word in MAY_BE_REFUSED), story
            assert result.status != 0, story
            wrong = differences(before, state(real))
            refused += 1
        else:
            assert result.status == beside.attempt(command).status, story
            wrong = differences(comparable(real, env), comparable(twin, env))
        assert not wrong, f"{story}\n{wrong}"
    print(f"seed {seed}: {steps} commands, {refused} refused")
    assert refused < steps / 4
