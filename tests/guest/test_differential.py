"""Random policies, trees and acts: the kernel and `explain` must agree with a naive matcher.

Each seed is one test, so `-k 'seed-3'` repeats a failure. `make soak` tries many more.
With an odd seed, all folders collide in the cache.
"""

import ipaddress
import itertools
import json
import os
import random
import stat
from collections import Counter, namedtuple
from socket import SOCK_DGRAM

import pytest

from harness.hammer import Hammer
from harness.maps import colliding_cache
from harness.network import connect
from harness.probe import OK
from harness.reference import Reference, name_matches, names_of
from harness.system import cgfence, make_file, make_folder, make_link

SEEDS, SOAK_SEEDS = 4, 40
ACTS, EXPLAINED = 160, 8
DEEPEST = 4

LITERALS = ["a", "b", "ab", ".x", "é", "[a]\\"]
WILDCARDS = ["*", "a*", "*b", "?", ".*", "a?"]
NAMES = LITERALS + ["c", "a\nb", os.fsdecode(b"\xff"), "a*"]
SYSTEM = ["/usr", "/lib", "/lib64", "/etc"]
PORTS = [79, 80, 81, 443, 1023, 1024, 65535]

# `words` is the question for `explain`, if it can be asked.
Act = namedtuple("Act", "name words verdict perform")


def pytest_generate_tests(metafunc):
    count = SOAK_SEEDS if metafunc.config.getoption("--soak") else SEEDS
    metafunc.parametrize("seed", range(count), ids="seed-{}".format)


@pytest.fixture(scope="module")
def witnesses():
    spelt = ("".join(letters) for length in (1, 2, 3)
             for letters in itertools.product("abc.", repeat=length))
    patterns = [os.fsencode(pattern) for pattern in LITERALS + WILDCARDS]
    names = (os.fsencode(name) for name in (*spelt, *NAMES) if name not in (".", ".."))
    return list({tuple(name_matches(pattern, name) for pattern in patterns): name
                 for name in names}.values())


def random_pattern(dice):
    names = [dice.choice(dice.choice([LITERALS[:3], LITERALS, WILDCARDS]))
             for _ in range(dice.choice([1, 1, 2, 2, 3]))]
    if dice.random() < 0.4:
        names.insert(dice.randrange(len(names) + 1), "**")
    return "/".join(names)


def random_rule(dice, workspace, kind):
    pattern = random_pattern(dice)
    # Restrictions on nearly everything would leave nothing to compare.
    while kind not in ("read", "write") and len(set(pattern.split("/")) - {"*", "**", "?"}) == 0:
        pattern = random_pattern(dice)
    rule = {"path": dice.choice(["", "", "./", f"{workspace}/"]) + pattern}
    if dice.random() < 0.3:
        rule["except"] = [dice.choice(["", "**/", f"{pattern}/"]) + random_pattern(dice)
                          for _ in range(dice.randint(1, 2))]
    if dice.random() < 0.2:
        rule["type"] = "file"
    return rule if len(rule) > 1 else rule["path"]


def random_address(dice):
    """On the guest's own link. Connecting a UDP socket sends nothing."""
    host = dice.choice([2, 3, 4, 7, 8, 127, 128, 254])
    return dice.choice([f"192.0.2.{host}", f"2001:db8::{host:x}"])


def random_destination(dice):
    address = ipaddress.ip_address(random_address(dice))
    prefix = max(0, address.max_prefixlen - dice.choice([0, 1, 3, 7, 8, 8, 128]))
    network = ipaddress.ip_network((address, prefix), strict=False)
    first, last = sorted(dice.choices(PORTS, k=2))
    return ((f"[{network}]" if network.version == 6 else str(network))
            + dice.choice([":*", f":{first}", f":{first}-{last}", ""]))


def random_policy(dice, workspace):
    files = {kind: [random_rule(dice, workspace, kind) for _ in range(dice.randint(0, most))]
             for kind, most in {"read": 3, "write": 4, "protect": 2, "deny": 2, "hide": 2}.items()}
    files["read"] += SYSTEM
    files["write"].append(dice.choice([".", ".", "a*", {"path": ".", "except": ["**/b/?"]}]))
    network = {"allow": [random_destination(dice) for _ in range(dice.randint(2, 8))],
               "deny": [random_destination(dice) for _ in range(dice.randint(0, 2))]}
    return {"extends": [], "files": files, "network": network}


def kind_of(path):
    mode = os.lstat(path).st_mode
    return "folder" if stat.S_ISDIR(mode) else "symlink" if stat.S_ISLNK(mode) else "file"


class Tree:
    """The workspace. Every act made from it would succeed outside a sandbox."""

    def __init__(self, dice, top):
        self.dice, self.top, self.kinds = dice, str(top), {}
        for _ in range(70):
            path = self.vacant()
            if dice.random() < 0.45:
                make_folder(path)
            else:
                make_file(path, "", mode=0o755)
            self.kinds[path] = kind_of(path)
        # No rule spells these out, so none is followed at the start.
        for number in range(3):
            self.kinds[str(make_link(top / f"to{number}", self.pick("file")))] = "symlink"

    def scan(self):
        folders, kinds = [self.top], {}
        for folder in folders:
            for entry in os.scandir(folder):
                kinds[entry.path] = ("symlink" if entry.is_symlink()
                                     else "folder" if entry.is_dir() else "file")
                folders += [entry.path] * (kinds[entry.path] == "folder")
        self.kinds = dict(sorted(kinds.items()))

    def pick(self, *kinds):
        return self.dice.choice([path for path, kind in self.kinds.items() if kind in kinds]
                                or [None])

    def vacant(self, outside=None):
        """A free name; a long one if the short ones have run out."""
        for _ in range(100):
            folder = self.dice.random() < 0.8 and self.pick("folder") or self.top
            path = f"{folder}/{self.dice.choice(self.dice.choice([NAMES[:3], NAMES]))}"
            if (path not in self.kinds and path.count("/") <= self.top.count("/") + DEEPEST
                    and not path.startswith(f"{outside}/")):
                return path
        return f"{self.top}/c{self.dice.getrandbits(64)}"


class Actor:
    """Each act_ method picks an act, or returns None if the tree has nothing for it."""

    def __init__(self, dice, tree, box, reference):
        self.dice, self.tree, self.box, self.reference = dice, tree, box, reference

    def on_target(self, name, need, perform, *kinds):
        path = self.tree.pick("file", "symlink", *kinds)
        if not path or not os.path.exists(path):
            return None
        target = os.path.realpath(path)
        if kind_of(target) not in ("file", *kinds):
            return None
        verdict = self.reference.access(need, names_of(target), os.path.isdir(target))
        return Act(name, name != "stat" and (name, path), verdict, lambda: perform(path))

    def act_read(self):
        return self.on_target("read", "read", self.box.read, "folder")

    def act_write(self):
        return self.on_target("write", "write", self.box.write)

    def act_stat(self):
        return self.on_target("stat", "stat", self.box.stat, "folder")

    def act_attr(self):
        return self.on_target("attr", "write", lambda path: self.box.attempt("chmod", path, 0o755),
                              "folder")

    def act_exec(self):
        """The files are empty, so one that may be executed gets as far as ENOEXEC."""
        def execute(path):
            os.chmod(path, 0o755)
            return self.box.execute(path).replace("ENOEXEC", OK)
        return self.on_target("exec", "read", execute)

    def act_create(self):
        path, kind = self.tree.vacant(), self.dice.choice(["file", "folder", "symlink"])
        target = self.tree.pick("file", "folder") or "nowhere"
        perform = {"file": lambda: self.box.create(path),
                   "folder": lambda: self.box.attempt("mkdir", path, 0o755),
                   "symlink": lambda: self.box.attempt("symlink", target, path)}[kind]
        return Act(f"create {kind} {path!r}", kind == "file" and ("create", path),
                   self.reference.change(names_of(path), kind), perform)

    def act_delete(self):
        path = self.tree.pick("file", "folder", "symlink")
        kind = self.tree.kinds[path]
        if kind == "folder" and os.listdir(path):
            return None
        return Act(f"delete {kind}", ("delete", path), self.reference.change(names_of(path), kind),
                   lambda: self.box.attempt("rmdir" if kind == "folder" else "unlink", path))

    def move(self, call, old, new):
        if not old or not new:
            return None
        kind, replaced = self.tree.kinds[old], self.tree.kinds.get(new)
        if replaced and os.lstat(old).st_ino == os.lstat(new).st_ino:
            return None
        return Act(f"{call} {kind}", (call, old, new),
                   self.reference.move(names_of(old), names_of(new), kind, replaced),
                   lambda: self.box.attempt(call, old, new))

    def act_rename(self):
        new = self.tree.vacant() if self.dice.random() < 0.7 else self.tree.pick("file", "symlink")
        return self.move("rename", self.tree.pick("file", "symlink"), new)

    def act_link(self):
        return self.move("link", self.tree.pick("file", "symlink"), self.tree.vacant())

    def act_move_folder(self):
        old = self.tree.pick("folder")
        return self.move("rename", old, self.tree.vacant(outside=old))

    def act_connect(self):
        address, port = random_address(self.dice), self.dice.choice(PORTS)
        if ":" not in address and self.dice.random() < 0.3:
            address = f"::ffff:{address}"
        words = ("connect", f"[{address}]:{port}" if ":" in address else f"{address}:{port}")
        return Act("connect", words, self.reference.connect(address, port),
                   lambda: connect(self.box, (address, port), SOCK_DGRAM))

    def acts(self):
        makers = [getattr(self, name) for name in dir(self) if name.startswith("act_")]
        return filter(None, (self.dice.choice(makers)() for _ in itertools.count()))


def explained(box, words):
    answer = cgfence("explain", "--json", "--sandbox", box.name, *words)
    assert answer.returncode in (0, 1), answer.stderr
    return json.loads(answer.stdout)["errno"] or OK


def start_rivals(cleanup, home):
    """On the one CPU that the test has from here on, so that hooks are preempted by hooks."""
    cleanup.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, {1})
    for name in "one", "two":
        make_file(home / "rivals" / name / "deep/file")
    Hammer(cleanup, "try", "read:one/deep/file", "read:two/deep/file", cwd=home / "rivals")
    Hammer(cleanup, "try", "swap:one:two", flags=None, cpu=0, cwd=home / "rivals")


@pytest.mark.soak
@pytest.mark.parametrize("has_rivals", [False, pytest.param(True, marks=pytest.mark.race)])
def test_the_kernel_and_explain_agree_with_the_reference(sandbox, home, witnesses, seed, cleanup,
                                                         has_rivals):
    if has_rivals:
        start_rivals(cleanup, home)
    if seed % 2:
        cleanup.enter_context(colliding_cache())
    dice = random.Random(seed)
    tree = Tree(dice, make_folder(home / "lab"))
    policy = random_policy(dice, tree.top)
    print(json.dumps(policy, ensure_ascii=False))
    box = sandbox("--quiet", policy=policy, cwd=tree.top)
    actor = Actor(dice, tree, box, Reference(policy, tree.top, witnesses))
    outcomes, asked, wrong = Counter(), set(), []

    for act in itertools.islice(actor.acts(), ACTS):
        # Each start of `explain` is slow here, so it is asked about acts of a new sort only.
        sort = (act.name, frozenset(act.verdict))
        ask = act.words and len(asked) < EXPLAINED and sort not in asked and dice.random() < 0.2
        foretold = explained(box, act.words) if ask else None
        outcome = act.perform()
        if ask:
            asked.add(sort)
        if outcome not in act.verdict or foretold not in (None, outcome):
            wrong.append(f"{act.name} {act.words}: reference {sorted(act.verdict)}, "
                         f"kernel {outcome}, explain {foretold}")
        outcomes[outcome] += 1
        if outcome == OK and act.name.startswith(("create", "delete", "rename", "link")):
            tree.scan()

    print(dict(outcomes))
    assert not wrong, "\n".join(wrong)
    assert outcomes[OK] and outcomes[OK] < ACTS and asked
