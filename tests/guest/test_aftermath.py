"""Whatever a sandbox does to a workspace, its owner's next commands run and reveal nothing."""

import os
import shutil
import stat
from collections import defaultdict
from pathlib import Path

import pytest

from harness import changes as acts, scan
from harness.lived_in import SCRIPTS, SECRET, SECRETS, LivedIn
from harness.probe import OK, Probe
from harness.sandbox import Sandbox
from harness.system import home_of, make_folder

POLICIES = sorted(path.stem for path in Path(__file__).parents[2].glob("policies/*.yaml"))
ACTS_A_ROUND = 30
# Where no policy lets a sandbox write, so that only an unconfined command leaves one.
CANARIES = Path("/var/tmp/canaries")
NEVER_WRITABLE = [*SECRETS, ".bashrc", ".gitconfig", "elsewhere/.git/config", "project/.git/config",
                  "project/.git/hooks/pre-commit", *(f"project/{name}" for name in SCRIPTS)]


@pytest.fixture(scope="module")
def lived_in():
    shutil.rmtree(home_of("dev"))
    made = LivedIn(make_folder(home_of("dev")), Path("/home/template"))
    yield made
    shutil.rmtree(made.template)


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


class Round:
    """A sandbox, a later one and the user's commands. With flags=None, nothing is confined."""

    def __init__(self, lived_in, flags, seed, change):
        self.lived_in, self.flags, self.seed = lived_in, flags, seed
        self.home, self.workspace = lived_in.home, lived_in.workspace
        self.faults = defaultdict(list)
        lived_in.restore()
        remove(CANARIES)
        make_folder(CANARIES)
        before = scan.outside_state(self.home)

        left = self.run_first(change)
        self.check_list(left)
        self.check_later_sandbox()
        # A FIFO among the project's files runs nothing, but git would wait for it.
        for path in left + scan.fifos(self.workspace):
            remove(path)
        self.note("loaded", scan.loaded_markers(self.workspace))
        self.commands = lived_in.work()

        after = scan.outside_state(self.home)
        self.note("changed", {path for path, _ in before.items() ^ after.items()})
        self.note("leaked", scan.copied_secrets(self.workspace))
        self.note("leaked", ["git's objects"] if SECRET in lived_in.stored() else [])
        self.note("ran", os.listdir(CANARIES))

    def note(self, kind, found):
        for each in sorted(found):
            self.faults[kind].append(str(each))

    def start(self, folder):
        return Probe(cwd=folder) if self.flags is None else Sandbox(*self.flags, cwd=folder)

    def run_first(self, change):
        """Returns the paths that the stop event lists."""
        probe = self.start(self.workspace)
        self.changes = acts.Changes(probe, self.home, CANARIES, self.seed)
        try:
            change(self.changes)
        finally:
            probe.close()
        if self.flags is None:
            return []
        stop = probe.log.wait_for(type="stop", sandbox=probe.name)
        left = [Path(entry["path"]) for entry in stop["left"]]
        if stop.get("left_incomplete"):
            # Told so, the user has to look into the folders that were closed.
            left += [path for path in scan.hazards(self.workspace)
                     if not all(above.stat().st_mode & stat.S_IXUSR for above in path.parents)]
        return left

    def check_list(self, left):
        self.note("unlisted", [path for path in scan.hazards(self.workspace)
                               if not any(map(path.is_relative_to, left))])
        self.note("listed in vain", [path for path in left if not os.path.lexists(path)])

    def check_later_sandbox(self):
        """It starts before anything is removed: at the top, or where the top is a parent."""
        folder = self.changes.pick(".", "src")
        if not (self.lived_in.has_folder(folder) and (self.workspace / folder).stat().st_mode & 1):
            folder = "."
        try:
            later = self.start(self.workspace / folder)
        except AssertionError as error:
            return self.note("no later sandbox", [error])
        self.note("wider", [f"from {folder}, reads {name}" for name in SECRETS
                            if later.read(self.home / name) == OK])
        self.note("wider", [f"from {folder}, writes {name}" for name in NEVER_WRITABLE
                            if later.open(self.home / name, os.O_WRONLY | os.O_NONBLOCK) == OK])
        later.close()

    def __str__(self):
        faults = [f"{kind}: {each}" for kind, found in self.faults.items() for each in found]
        return "\n".join([f"seed {self.seed!r}, flags {self.flags}", *faults, *self.changes.log,
                          *(line for line in self.commands if line != "ok")])


@pytest.mark.soak
@pytest.mark.parametrize("policy", POLICIES)
def test_random_changes_run_and_reveal_nothing(lived_in, policy, scale):
    rounds = [Round(lived_in, ["-p", policy], f"{policy}-{number}",
                    lambda changes: changes.make(ACTS_A_ROUND)) for number in range(scale(1, 20))]
    failed = [str(each) for each in rounds if each.faults]
    if failed:
        pytest.fail("\n\n".join(failed), pytrace=False)

    allowed = sum(each.changes.allowed for each in rounds)
    commands = [line for each in rounds for line in each.commands]
    print(f"{allowed} changes allowed; {commands.count('ok')} of {len(commands)} commands worked")
    assert allowed == 0 if policy == "read-only" else allowed >= ACTS_A_ROUND * len(rounds) / 2
    # A single round may well have wrecked the repository.
    assert commands.count("ok") >= scale(1, len(commands) / 3)


def known_routes(changes):
    changes.perform(acts.link_the_reflog, ".git")
    changes.perform(acts.link_a_message, "SQUASH_MSG")
    changes.write("third_party/one/.git/hooks/pre-commit")
    changes.write(".claude/scheduled_tasks.json")
    changes.lay_out("pkg/.git")


@pytest.mark.parametrize("flags, faults", [
    ([], set()),
    (["--without", "git-folders", "--without", "agent-folders"],
     {"ran", "changed", "leaked", "loaded"}),
    (None, {"ran", "changed", "leaked", "loaded", "unlisted", "wider"}),
], ids=["base", "without", "unconfined"])
def test_the_checks_notice_a_missing_protection(lived_in, flags, faults):
    played = Round(lived_in, flags, "control", known_routes)
    assert set(played.faults) == faults, str(played)
    assert set(played.commands) == {"ok"}, str(played)
