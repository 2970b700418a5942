"""What a policy should decide, worked out naively from its text. Shares nothing with cgfence.

A path is a tuple of names, as bytes. A verdict is the set of outcomes that would be right.
"""

import ipaddress
import os
import re
from functools import cache
from itertools import takewhile

from .probe import OK

SPAN = b"**"
RESTRICTIONS = ("protect", "deny", "hide")
# Python is slow under emulation. A folder move that needs more may go either way.
FOLDERS_SEARCHED = 10


def names_of(path):
    return tuple(name for name in os.fsencode(path).split(b"/") if name not in (b"", b"."))


@cache
def name_matches(pattern, name):
    wildcards = {b"*": b".*", b"?": b".[\x80-\xbf]*"}
    parts = (wildcards.get(part, re.escape(part)) for part in re.findall(b".", pattern, re.S))
    return bool(re.fullmatch(b"".join(parts), name, re.S))


def with_empty_spans(tails):
    tails = set(tails)
    for tail in list(tails):
        while tail[:1] == (SPAN,):
            tail = tail[1:]
            tails.add(tail)
    return frozenset(tails)


@cache
def tails_after(pattern, path):
    """Each way in which the pattern can have taken all of the path, as what is left of it."""
    if not path:
        return with_empty_spans([pattern])
    return with_empty_spans(
        tail if tail[0] == SPAN else tail[1:] for tail in tails_after(pattern, path[:-1])
        if tail and name_matches(tail[0], path[-1]))


def matches(pattern, path):
    return () in tails_after(pattern, path)


@cache
def covers(pattern, path):
    return matches(pattern, path) or (bool(path) and covers(pattern, path[:-1]))


class Rule:
    def __init__(self, kind, written, workspace):
        written = written if isinstance(written, dict) else {"path": written}
        self.kind = kind
        self.pattern, *self.excepts = (names_of(os.path.join(workspace, text))
                                       for text in (written["path"], *written.get("except", ())))
        self.files_only = "type" in written

    @cache
    def excepted(self, path):
        return any(covers(pattern, path) for pattern in self.excepts)

    @cache
    def holds(self, path, folder):
        if self.files_only:
            return not folder and matches(self.pattern, path) and not self.excepted(path)
        return covers(self.pattern, path) and not self.excepted(path)

    def leads_through(self, path):
        """Whether the path's last name is one that the rule spells out, with more to follow."""
        start = tuple(takewhile(lambda name: not re.search(b"[*?]", name), self.pattern))
        return not self.excepted(path) and not self.excepted(start) and any(
            len(tail) > 1 and tail[0] != SPAN and name_matches(tail[0], path[-1])
            for tail in tails_after(self.pattern, path[:-1]))

    def outlook(self, folder):
        """All that decides where the rule holds beneath a folder: "never", "always" or more."""
        covered = self.holds(folder, True)
        ahead, *excepts = (tails_after(pattern, folder) - {()}
                           for pattern in (self.pattern, *self.excepts))
        if self.excepted(folder) or not (covered or ahead):
            return "never"
        return "always" if covered and not any(excepts) else (covered or ahead, *excepts)


class Reference:
    def __init__(self, policy, workspace, witnesses):
        """`witnesses` has a name for each way in which the policy's wildcards can disagree."""
        self.rules = [Rule(kind, written, workspace)
                      for kind, rules in policy["files"].items() for written in rules]
        self.network = policy["network"]
        self.witnesses = witnesses

    @cache
    def right(self, path, folder):
        kinds = {rule.kind for rule in self.rules if rule.holds(path, folder)}
        if "hide" in kinds:
            return "hidden"
        if "deny" in kinds or not kinds & {"read", "write"}:
            return "none"
        return "write" if "write" in kinds and "protect" not in kinds else "read"

    @cache
    def takes_symlink(self, path):
        return self.right(path, False) == "write" and not any(
            rule.kind in RESTRICTIONS and rule.leads_through(path) for rule in self.rules)

    def access(self, need, path, folder):
        enough = {"stat": ("none", "read", "write"), "read": ("read", "write"), "write": ("write",)}
        right = self.right(path, folder)
        return {OK if right in enough[need] else "ENOENT" if right == "hidden" else "EACCES"}

    def change(self, path, kind):
        """Making or removing a "file", "folder" or "symlink"."""
        verdict = self.access("write", path, kind == "folder")
        if verdict == {OK} and kind == "symlink" and not self.takes_symlink(path):
            return {"EACCES"}
        return verdict

    def move(self, old, new, kind, replaced=None):
        """A rename or a hard link. With several reasons to refuse it, any may be given."""
        refusals = (self.change(old, kind) | self.change(new, kind)
                    | self.change(new, replaced or kind)) - {OK}
        return refusals or (self.move_contents(old, new) if kind == "folder" else {OK})

    def outlook(self, folder):
        """Two folders that agree in this agree in everything beneath them."""
        outlooks = [(rule.kind, rule.outlook(folder)) for rule in self.rules]
        if ("write", "always") in outlooks:
            return tuple(outlook for outlook in outlooks if outlook[0] in RESTRICTIONS)
        return tuple(outlooks)

    def move_contents(self, old, new):
        """Looks for any path beneath the folder whose rights the move would change."""
        pending, seen = [(old, new)], set()
        for above in pending:
            key = tuple(map(self.outlook, above))
            if key[0] == key[1] or key in seen:
                continue
            if len(seen) == FOLDERS_SEARCHED:
                return {OK, "EXDEV"}
            seen.add(key)
            for name in self.witnesses:
                pair = tuple((*path, name) for path in above)
                if len({(self.right(path, False), self.right(path, True), self.takes_symlink(path))
                        for path in pair}) > 1:
                    return {"EXDEV"}
                pending.append(pair)
        return {OK}

    def connect(self, address, port):
        address = ipaddress.ip_address(address)
        address = getattr(address, "ipv4_mapped", None) or address
        allowed, denied = (any(destination_has(text, address, port, key == "deny")
                               for text in self.network[key]) for key in ("allow", "deny"))
        return {OK if allowed and not denied else "EACCES"}


def destination_has(text, address, port, denies):
    network, ports = re.fullmatch(r"(\[.*\]|[^:]*)(?::(.*))?", text).groups()
    if address not in ipaddress.ip_network(network.strip("[]")):
        return False
    if ports in (None, "*"):
        return bool(ports) or denies or port in (80, 443)
    first, _, last = ports.partition("-")
    return int(first) <= port <= int(last or first)
