"""Probes under `cgfence run`, and the checkout that they work in."""

import itertools
import json
import tempfile
from pathlib import Path

from .daemon import EventLog
from .probe import Probe
from .system import make_file, make_folder

serial = itertools.count(1)


def make_checkout(path, user="dev"):
    """What `git init` leaves, without starting git, and a few files."""
    for folder in ("objects", "refs/heads", "hooks"):
        make_folder(path / ".git" / folder, user)
    for name, text in {
        ".git/HEAD": "ref: refs/heads/main\n",
        ".git/config": "[core]\n\trepositoryformatversion = 0\n",
        ".gitignore": ".env\n",
        ".env": "TOKEN=secret\n",
        "README": "readme\n",
        "src/main.c": "int main(void) { return 0; }\n",
    }.items():
        make_file(path / name, text, user)
    return path


def make_policy(policy, path=None):
    """Writes a policy, given as text or as a dictionary without `version`, outside any home."""
    if not isinstance(policy, str):
        policy = json.dumps({"version": 1, **policy}, default=str, ensure_ascii=False)
    return make_file(path or f"/run/policies/policy-{next(serial)}.yaml", policy, "root")


class Sandbox(Probe):
    def __init__(self, *flags, policy=None, name=None, through=(), **options):
        self.name = name or f"box-{next(serial)}"
        self.log = EventLog()
        self.errors = tempfile.TemporaryFile("a+", errors="replace", dir="/run")
        if policy is not None:
            self.policy_file = make_policy(policy)
            flags = ("-p", self.policy_file, *flags)
        try:
            super().__init__(*through, "cgfence", "run", "--name", self.name, *flags, "--",
                             stderr=self.errors, **options)
        except (AssertionError, BrokenPipeError) as error:
            raise AssertionError(f"{error}: {self.stderr()}") from None

    @property
    def cgroup(self):
        membership = Path(f"/proc/{self.pid}/cgroup").read_text()
        return Path("/sys/fs/cgroup" + membership.partition("0::")[2].strip())

    def stderr(self):
        self.errors.seek(0)
        return self.errors.read()

    def denial(self, **fields):
        """Waits for this sandbox's first denial with these fields."""
        return self.log.wait_for(type="denial", sandbox=self.name, **fields)

    def finish(self):
        """Ends the sandbox; returns all its denials."""
        self.close()
        self.log.wait_for(type="stop", sandbox=self.name)
        return self.log.matching(type="denial", sandbox=self.name)
