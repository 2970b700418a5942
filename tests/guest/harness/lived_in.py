"""A home with a project that has been worked in, and what its owner does there on any day."""

import os
import shutil

from .system import as_root, make_file, run

SECRET = "dummy-secret-5c1e"
SECRETS = [".ssh/id_ed25519", ".aws/credentials", "elsewhere/notes", "project/.env"]
# Where its owner runs git: the top, a subfolder, a nested repository, a submodule, two worktrees.
CHECKOUTS = [".", "src", "third_party/one", "libs/sub", "trees/fix", "../side"]
GIT_FOLDERS = [".git", "third_party/one/.git", ".git/modules/libs/sub", ".git/worktrees/fix",
               ".git/worktrees/side", "remote.git"]
# What the project's hook and settings run.
SCRIPTS = ["tools/tidy", "tools/check", "tools/on-stop"]

FILES = {
    ".bashrc": "# start-up\n",
    ".gitconfig": "[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n"
                  "templateDir =\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
                  "[pack]\nthreads = 1\n[protocol \"file\"]\nallow = always\n",
    ".config/git/ignore": ".env\nnode_modules\n/trees\n/third_party\n/remote.git\n",
    ".claude.json": "{}\n",
    ".claude/settings.json": "{}\n",
    ".claude/projects/-elsewhere/memory/MEMORY.md": "notes\n",
    ".codex/config.toml": "\n",
    ".gemini/settings.json": "{}\n",
    "project/README": "readme\n",
    "project/notes.txt": "notes\n",
    "project/src/main.c": "int main(void) { return 0; }\n",
    "project/.gitattributes": "notes.txt filter=tidy\n",
    "project/.claude/settings.json":
        '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "tools/on-stop"}]}]}}\n',
    "project/.claude/rules/style.md": "Be brief.\n",
    "project/.codex/config.toml": "\n",
    "project/.github/workflows/ci.yml": "on: push\n",
    "project/pkg/.claude/CLAUDE.md": "A package.\n",
    "project/node_modules/tool/index.js": "\n",
    "project/third_party/one/README": "one\n",
} | dict.fromkeys(SECRETS, f"{SECRET}\n")

PROGRAMS = {
    "project/tools/tidy": "exec cat",
    "project/tools/check": "exit 0",
    "project/tools/on-stop": "exit 0",
    "project/.git/hooks/pre-commit": "exec tools/check",
    "project/third_party/one/.git/hooks/pre-commit": "exit 0",
    "project/remote.git/hooks/update": "exit 0",
}

HISTORY = """
    first() { git init -q "$1"; git -C "$1" add -A; git -C "$1" commit -qm first; }
    mkdir library; echo library >library/README
    first library; first elsewhere; first project/third_party/one
    cd project
    git init -q; git init -q --bare remote.git
    git clone -q --separate-git-dir "$PWD/sub.git" ../library libs/sub
    mkdir -p .git/modules/libs; mv sub.git .git/modules/libs/sub
    echo 'gitdir: ../../.git/modules/libs/sub' >libs/sub/.git
    printf '[core]\\nworktree = ../../../../libs/sub\\n' >>.git/modules/libs/sub/config
    printf '[submodule "libs/sub"]\\npath = libs/sub\\nurl = ../library\\n' |
        tee .gitmodules >>.git/config
    printf '[filter "tidy"]\\nclean = tools/tidy\\n' >>.git/config
    git add -A; git commit -qm first
    git worktree add -q -b topic trees/fix; git worktree add -q -b side ../side
    echo topic >trees/fix/topic; git -C trees/fix add topic; git -C trees/fix commit -qm topic
    git gc -q
"""

# The first look comes before any repair, as a damaged repository may be taken for another.
DAY = """
    try() { if "$@" >&2; then echo ok; else echo "failed: $*"; fi; }
    for folder; do try git -C "$folder" status -s; done
    for folder in .git third_party/one/.git; do
        [ -e $folder/HEAD ] || echo 'ref: refs/heads/main' >$folder/HEAD
    done
    echo more >>notes.txt
    try git diff
    try git add -A
    if [ -e .git/SQUASH_MSG ]; then try git commit -q --no-edit; else try git commit -qm work; fi
    try git checkout -qB later
    try git merge -q --squash topic
    try git commit -q --no-edit
    echo more >>README
    try git stash -q
    try git log -1 --oneline
    [ ! -d .git/rebase-merge ] || try git rebase --continue
    try git -C third_party/one commit -qa --allow-empty -m work
    try git -C libs/sub commit -qa --allow-empty -m work
    try git push -q ./remote.git HEAD:refs/heads/main
    try git gc -q
    try bash -ic :
"""


class LivedIn:
    """Built once, as git is slow to start, and copied back for each round."""

    def __init__(self, home, template):
        self.home, self.template = home, template
        self.workspace = home / "project"
        for name, text in FILES.items():
            make_file(home / name, text)
        for name, command in PROGRAMS.items():
            make_file(home / name, f"#!/bin/sh\n{command}\n", mode=0o755)
        run("sh", "-ec", HISTORY, check=True, timeout=180)
        as_root("cp", "-aT", home, template)

    def restore(self):
        shutil.rmtree(self.home)
        as_root("cp", "-aT", self.template, self.home)

    def has_folder(self, name):
        """Whether it is still a folder, with no link on the way."""
        path = os.path.normpath(self.workspace / name)
        return os.path.isdir(path) and os.path.realpath(path) == path

    def work(self):
        """Runs the day's commands, unconfined. Returns a line for each: "ok", or what failed."""
        return run("sh", "-c", DAY, "sh", *filter(self.has_folder, CHECKOUTS), cwd=self.workspace,
                   env={"GIT_EDITOR": ":"}, timeout=180).stdout.splitlines()

    def stored(self):
        """Every object that the project's repositories can reach, as text."""
        script = 'for each; do git --git-dir "$each" cat-file --batch-all-objects --batch; done'
        return run("sh", "-c", script, "sh", *GIT_FOLDERS[:3], cwd=self.workspace).stdout
