"""A team's repository that tracks protected and denied names, and shells to work on it."""

import itertools
import os
import shlex
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

from .system import run, spawn

# With these the same commands make the same commits.
ENV = {"GIT_AUTHOR_DATE": "@1700000000 +0000", "GIT_COMMITTER_DATE": "@1700000000 +0000",
       "GIT_EDITOR": "true", "GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": "protocol.file.allow",
       "GIT_CONFIG_VALUE_0": "always", "GIT_CONFIG_KEY_1": "maintenance.auto",
       "GIT_CONFIG_VALUE_1": "false"}
UNDONE = "here are undone"
NEXT_STEP = "cgfence approve"

# `servers` is ignored, and lies in the workspace so that a push can write it.
TEAM = """
    put() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }
    commit() { git add -A; git commit -qm "$1"; }
    git init -q library; cd library
    put .claude/commands/lib.md 1; put lib.c 1; ln -s lib.c link; commit first
    put .claude/commands/lib.md 2; commit second
    cd ..; git init -q app; cd app
    put .gitignore servers; put a.c 1; put src/b.c 1; put docs/c.md 1; put .env.test A=1
    put .vscode/settings.json 1; put .claude/commands/a.md 1; put src/.envrc 1; commit first
    put .mcp.json 1; put a.c 2; commit second
    git switch -qc team main~; put .vscode/settings.json 2; put src/b.c 2; commit settings
    put .env.test A=2; git rm -q .claude/commands/a.md; put .cursor/rules/r 1; commit rules
    git switch -qc plain main; put docs/c.md 2; commit docs
    chmod +x src/.envrc; commit mode
    git switch -q main
    mkdir servers; git clone -q --bare . servers/app.git
    git clone -q --bare ../library servers/lib.git
    git remote add origin "$PWD/servers/app.git"; git fetch -q; git branch -qu origin/main
    rm -rf ../library
"""
# Commits on the server's branch $1, from a clone that is thrown away.
TEAMMATE = """
    clone=$(mktemp -d); git clone -q -b "$1" servers/app.git "$clone"; cd "$clone"
    eval "$2"; git add -A; git commit -qm teammate; git push -q; rm -rf "$clone"
"""

Result = namedtuple("Result", "status output")
serial = itertools.count(1)


def outside(script, *arguments, cwd, env=None):
    return run("bash", "-ec", script, "bash", *arguments, cwd=cwd, env=ENV | (env or {}),
               check=True, timeout=240).stdout


class Shell:
    """One bash for many commands: in a sandbox, unless `flags` is None."""

    def __init__(self, folder, flags=(), env=None):
        self.name = f"git-{next(serial)}"
        self.errors = tempfile.TemporaryFile("a+", errors="replace", dir="/run")
        confine = () if flags is None else ("cgfence", "run", "--name", self.name, *flags, "--")
        self.process = spawn(*confine, "bash", cwd=folder, env=ENV | (env or {}), text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.errors)

    def attempt(self, command):
        print(f"(eval {shlex.quote(command)}) </dev/null 2>&1; printf '\\n@@%d\\n' $?",
              file=self.process.stdin, flush=True)
        lines = []
        for line in self.process.stdout:
            if line[:2] == "@@" and line[2:-1].isdigit():
                return Result(int(line[2:]), "".join(lines).rstrip("\n"))
            lines.append(line)
        raise AssertionError(f"the shell has ended: {self.close()}")

    def do(self, command):
        result = self.attempt(f"set -e; {command}")
        assert result.status == 0, f"{command}: {result.output}"
        return result.output

    def refused(self, command, top, *words):
        """The command fails, says these words, and leaves the repository as it was."""
        before = state(top)
        result = self.attempt(command)
        assert result.status != 0, f"{command}: {result.output}"
        for word in (UNDONE, *words):
            assert word in result.output, f"{command}: {result.output}"
        changed = differences(before, state(top))
        assert not changed, f"{command}: {changed}"
        return result.output

    def close(self):
        """Returns what `run` printed."""
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()
        self.errors.seek(0)
        return self.errors.read()


def index_entries(path):
    """Each entry's mode, id, flags and name, without the file's times and inode."""
    data, at, entries = path.read_bytes(), 12, []
    assert data[:4] == b"DIRC" and data[7] in (2, 3), path
    for _ in range(int.from_bytes(data[8:12], "big")):
        name_at = at + 62 + (2 if data[at + 60] & 0x40 else 0)
        end = data.index(b"\0", name_at)
        entries.append((data[at + 24:at + 28], data[at + 40:name_at].hex(), data[name_at:end]))
        at += (end - at + 8) // 8 * 8
    return entries


def state(top):
    """Every folder, file and index entry beneath `top`, git's own too, but for its objects."""
    found = {}
    for folder, folders, files in os.walk(top):
        if "HEAD" in files:
            folders[:] = [name for name in folders if name not in ("objects", "lfs")]
        for path in (Path(folder, name) for name in folders + files):
            name = str(path.relative_to(top))
            if path.is_symlink():
                found[name] = ("link", os.readlink(path))
            elif path.is_dir():
                found[name] = "folder"
            elif path.name == "index":
                found[name] = index_entries(path)
            else:
                found[name] = (os.access(path, os.X_OK),
                               path.read_bytes().replace(bytes(top), b"TOP"))
    return found


def differences(one, other):
    return {name: (one.get(name), other.get(name)) for name in one | other
            if one.get(name) != other.get(name)}
