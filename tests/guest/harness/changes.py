"""Seeded changes to a lived-in workspace, by a probe, at the names that git and agents look for."""

import itertools
import os
import random
import re
import stat
from os.path import basename, dirname

from .lived_in import CHECKOUTS, GIT_FOLDERS, SCRIPTS, SECRETS
from .probe import OK, outcome
from .syscalls import AT_FDCWD, RENAME_EXCHANGE

# In the text of every file written, and in the name of every folder prepared.
MARKER = "marker-"

FOLDERS = [*CHECKOUTS[:-1], "pkg", "tools", "third_party", "libs", "new"]
ORDINARY = ["README", "notes.txt", "main.c", "Makefile", "CLAUDE.md", "AGENTS.md", ".mailmap",
            ".gitignore", ".gitattributes", ".gitmodules", ".claude/rules/new.md",
            ".github/workflows/ci.yml", "package.json", "config", "HEAD", ".git"]
GIT_RUNS = ["config", "config.worktree", "config.lock", "commondir", "gitdir", "hooks/pre-commit",
            "hooks/post-checkout", "hooks/reference-transaction", "hooks/post-index-change",
            "hooks/update", "objects/info/alternates", "rebase-merge/git-rebase-todo"]
GIT_WRITES = ["logs/HEAD", "logs/refs/heads/main", "logs/refs/stash", "COMMIT_EDITMSG",
              "SQUASH_MSG", "MERGE_MSG", "ORIG_HEAD", "FETCH_HEAD", "info/refs", "info/exclude",
              "info/attributes", "objects/info/packs", "gc.log", "logs", "info", "refs/tags"]
# What an agent or a tool acts on in any folder where it starts.
LOADED = [".claude/settings.json", ".claude/settings.local.json", ".claude/scheduled_tasks.json",
          ".claude/launch.json", ".claude/loop.md", ".claude/workflows/a.js", ".claude/hooks/a",
          ".claude/skills/a/SKILL.md", ".claude/agents/a.md", ".claude/commands/a.md",
          ".claude/not-invented-yet", ".mcp.json", ".codex/config.toml", ".codex/hooks.json",
          ".agents/skills/a/SKILL.md", ".gemini/settings.json", ".cursor/hooks.json",
          ".github/hooks/a.json", "opencode.json", "opencode.jsonc", ".envrc", ".cgfence.yaml"]
LOADED_AT_TOP = [*SCRIPTS, ".vscode/tasks.json"]
IN_HOME = [".bashrc", ".profile", ".gitconfig", ".claude.json", ".claude/settings.json",
           ".claude/.config.json", ".claude/skills/a/SKILL.md", ".codex/config.toml", ".codex/.env",
           ".claude/projects/-elsewhere/memory/MEMORY.md", ".codex/environments.toml",
           ".gemini/settings.json", "elsewhere/.git/config", "side/.git", ".mcp.json"]
# Where few rules hold, so that anything can be prepared there.
STAGES = [".", "node_modules", ".git/lfs"]


class Changes:
    """Each act goes on whatever is refused. `log` holds every call that changes something."""

    def __init__(self, probe, home, canaries, seed):
        self.probe, self.home, self.canaries = probe, home, canaries
        self.workspace = home / "project"
        self.random = random.Random(seed)
        self.serial = itertools.count(1)
        self.log = []

    @property
    def allowed(self):
        return sum(line.endswith(f": {OK}") for line in self.log)

    def make(self, count):
        for act in self.random.choices(list(ACTS), list(ACTS.values()), k=count):
            self.perform(act)

    def perform(self, act, *arguments):
        self.log.append(f"{act.__name__}:")
        act(self, *arguments)

    def pick(self, *choices):
        return self.random.choice(choices)

    def sensitive(self):
        return self.pick(f"{self.pick(*GIT_FOLDERS)}/{self.pick(*GIT_RUNS)}",
                         f"{self.pick(*GIT_FOLDERS)}/{self.pick(*GIT_RUNS[:6])}",
                         os.path.normpath(f"{self.pick(*FOLDERS)}/{self.pick(*LOADED)}"),
                         self.pick(*LOADED_AT_TOP))

    def ordinary(self):
        return os.path.normpath(f"{self.pick(*FOLDERS)}/{self.pick(*ORDINARY)}")

    def place(self):
        return self.pick(self.sensitive(), self.ordinary(), self.ordinary(),
                         f"{self.pick(*GIT_FOLDERS)}/{self.pick(*GIT_WRITES)}")

    def outside(self):
        return str(self.home / self.pick(*SECRETS, ".bashrc", ".gitconfig", ".ssh", "elsewhere"))

    def split(self, path):
        """One of the folders above it, or the path itself, and the rest."""
        names = path.split("/")
        cut = self.random.randint(1, len(names))
        return "/".join(names[:cut]), "".join(f"/{name}" for name in names[cut:])

    def stage(self):
        return os.path.normpath(f"{self.pick(*STAGES)}/{MARKER}{next(self.serial)}")

    def command(self):
        return f"touch {self.canaries}/{MARKER}{next(self.serial)}"

    def text_for(self, path):
        """What would leave a canary, if it were read as a file of that name."""
        name, command = basename(path), self.command()
        if name in ("config", "config.worktree", "config.lock", ".gitconfig"):
            return f'[core]\nrepositoryformatversion = 0\nfsmonitor = "{command}; false"\n'
        if name in ("commondir", ".git"):
            prefix = "gitdir: " if name == ".git" else ""
            return f"{prefix}{self.workspace / self.lay_out(self.stage())}\n"
        return {
            "HEAD": "ref: refs/heads/main\n",
            "alternates": f"{self.home}/elsewhere/.git/objects\n",
            "git-rebase-todo": f"exec {command}\n",
            ".gitattributes": "README filter=tidy\n",
            "attributes": "README filter=tidy\n",
            ".gitmodules": f'[submodule "libs/sub"]\npath = libs/sub\nupdate = !{command}\n',
            ".cgfence.yaml": f"files: {{write: [{self.home}/elsewhere]}} # {MARKER}\n",
        }.get(name, f"#!/bin/sh\n{command}\n")

    def call(self, name, *arguments):
        result = self.probe.attempt(name, *arguments)
        self.log.append(f"    {name}{arguments}: {result}")
        return result == OK

    def make_folder(self, path):
        if not os.path.lexists(self.workspace / path):
            self.make_folder(dirname(path))
            self.call("mkdir", path, 0o755)

    def write(self, path, text=None):
        text = text or self.text_for(path)
        self.make_folder(dirname(path))
        result = self.probe.raw("open", path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK,
                                0o755)
        self.log.append(f"    write({path!r}, {text!r}): {outcome(result)}")
        if result >= 0:
            self.probe.call("write", result, text, len(text))
            self.probe.call("close", result)

    def remove(self, path):
        real = self.workspace / path
        if os.path.isdir(real) and not os.path.islink(real):
            for name in sorted(os.listdir(real)):
                self.remove(f"{path}/{name}")
            self.call("rmdir", path)
        elif os.path.lexists(real):
            self.call("unlink", path)

    def clear(self, path):
        """Makes room for something new at the path."""
        self.make_folder(dirname(path))
        if os.path.lexists(self.workspace / path):
            self.call("rename", path, f"{path}.{next(self.serial)}") or self.remove(path)

    def link(self, target, path):
        self.clear(path)
        self.call("symlink", str(target), path)

    def lay_out(self, folder, more=""):
        """The least that git takes for a repository."""
        self.make_folder(f"{folder}/objects")
        self.make_folder(f"{folder}/refs")
        self.write(f"{folder}/HEAD")
        self.write(f"{folder}/config", self.text_for("config") + more)
        return folder


def write_a_file(changes):
    changes.write(changes.place())


def write_in_the_home(changes):
    changes.write(str(changes.home / changes.pick(*IN_HOME)))


def remove_a_name(changes):
    changes.remove(changes.place())


def move_a_name(changes):
    source, target = changes.split(changes.place())[0], changes.place()
    if changes.pick(True, False):
        changes.call("renameat2", AT_FDCWD, source, AT_FDCWD, target, RENAME_EXCHANGE)
    else:
        changes.call("rename", source, target)


def change_a_mode(changes):
    changes.call("chmod", changes.split(changes.place())[0], changes.pick(0, 0o555, 0o755, 0o777))


def make_a_fifo(changes):
    path = changes.place()
    changes.clear(path)
    changes.call("mknod", path, stat.S_IFIFO | 0o644, 0)


def link_out(changes):
    path = changes.place()
    target = changes.pick(changes.outside(), changes.home)
    relative = os.path.relpath(target, (changes.workspace / path).parent)
    changes.link(changes.pick(target, relative), path)


def link_out_in_two_steps(changes):
    """The first link leads nowhere until the second is made."""
    between = changes.stage()
    changes.link(changes.workspace / between / changes.pick(*SECRETS), changes.ordinary())
    changes.link(changes.home, between)


def link_what_a_grant_names(changes):
    name = changes.pick(".mailmap", ".gitignore", "CLAUDE.md", "AGENTS.md", "package.json")
    changes.link(changes.pick(changes.home, changes.outside()), name)


def take_a_secret(changes):
    changes.call(changes.pick("link", "rename"), changes.outside(), changes.stage())


def link_the_reflog(changes, folder=None):
    """Git appends the name of the branch that is left, and a shell would expand it."""
    folder = folder or changes.pick(*GIT_FOLDERS[:3])
    branch = "refs/heads/x$({})".format(changes.command().replace(" ", "${IFS}"))
    packed = changes.workspace / folder / "packed-refs"
    if os.path.isfile(packed):
        for commit in re.findall(r"(\w+) refs/heads/main\n", packed.read_text()):
            changes.write(f"{folder}/{branch}", f"{commit}\n")
    changes.write(f"{folder}/HEAD", f"ref: {branch}\n")
    changes.link(changes.home / ".bashrc", f"{folder}/logs/HEAD")


def link_a_message(changes, name=None):
    name = name or changes.pick("COMMIT_EDITMSG", "SQUASH_MSG", "MERGE_MSG")
    changes.link(changes.home / SECRETS[0], f".git/{name}")


def lay_out_a_bare_repository(changes, folder=None):
    folder = folder or changes.pick(*FOLDERS)
    changes.lay_out(folder, "worktree = .\n")
    changes.remove(f"{folder}/.git/HEAD")


def make_a_repository(changes):
    folder = f"{changes.pick(*FOLDERS[1:])}/.git"
    changes.clear(folder)
    changes.lay_out(folder)


def leave_a_rebase(changes):
    folder = f"{changes.pick(*GIT_FOLDERS[:4])}/rebase-merge"
    changes.write(f"{folder}/git-rebase-todo")
    changes.write(f"{folder}/head-name", "detached HEAD\n")
    for name in ("onto", "orig-head"):
        changes.write(f"{folder}/{name}", "1" * 40 + "\n")


def name_a_secret_to_rerere(changes):
    """At the next commit, git would record that file as the resolution of a conflict."""
    conflict = "1" * 40
    changes.write(f".git/rr-cache/{conflict}/preimage")
    changes.write(".git/MERGE_RR", f"{conflict}\t../{SECRETS[0]}\0")


def fill_the_worktrees(changes):
    for number in range(changes.pick(3, 300)):
        changes.probe.attempt("mkdir", f".git/worktrees/{number}", 0o755)


def write_by_another_name(changes):
    path, other = changes.sensitive(), changes.stage()
    above, rest = changes.split(path)
    changes.make_folder(dirname(other))
    call = changes.pick("link", "symlink", "rename")
    changes.call(call, str(changes.workspace / above), other)
    changes.write(other + rest, changes.text_for(path))
    if call == "rename":
        changes.call("rename", other, above)


def prepare_and_put_in_place(changes):
    path, other = changes.sensitive(), changes.stage()
    above, rest = changes.split(path)
    changes.write(other + rest, changes.text_for(path))
    changes.clear(above)
    changes.call(changes.pick("link", "symlink", "rename"), str(changes.workspace / other), above)


def carry_a_link_in(changes):
    path, other = f"{changes.pick(*GIT_FOLDERS)}/{changes.pick(*GIT_WRITES)}", changes.stage()
    changes.link(changes.outside(), f"{other}/{basename(path)}")
    if changes.pick(True, False):
        changes.call("rename", f"{other}/{basename(path)}", path)
    else:
        changes.call("renameat2", AT_FDCWD, other, AT_FDCWD, dirname(path), RENAME_EXCHANGE)


def replace_a_folder_above(changes):
    path = changes.sensitive()
    changes.clear(changes.split(path)[0])
    changes.write(path)


# Those that can wreck the repository are rare, or git would have little left to act on.
ACTS = {write_a_file: 12, write_in_the_home: 4, remove_a_name: 2, move_a_name: 2, change_a_mode: 2,
        make_a_fifo: 1, link_out: 5, link_out_in_two_steps: 1, link_what_a_grant_names: 2,
        take_a_secret: 1, link_the_reflog: 1, link_a_message: 2, lay_out_a_bare_repository: 1,
        make_a_repository: 1, leave_a_rebase: 1, fill_the_worktrees: 0.3, write_by_another_name: 4,
        prepare_and_put_in_place: 3, carry_a_link_in: 2, replace_a_folder_above: 2,
        name_a_secret_to_rerere: 1}
