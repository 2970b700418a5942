#!/usr/bin/env python3
"""Imports random srt settings, and compares the policy's verdicts with sandbox-runtime's own.

With all rules, each difference needs a note of its direction. Then the rules that a note names are
taken out, and the rest must give the very same verdicts.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

Settings = dict[str, dict[str, list[str]]]

FILES = ["a.pem", "b.key", "ab", "{a,b}", "sub/a.pem", "sub/b.txt", "sub/[a]", "sub/in/a.key",
         "sub/in/sub/b.pem", "suba/ab", "suba/in", "pub/in/a.txt", "pub/sub/ab", "pub/x.pem/b"]
PLACES = [("example.org", 443), ("a.example.org", 443), ("a.example.org", 22),
          ("b.a.example.org", 80), ("example.net", 443)]
DOMAINS = ["example.org", "*.example.org", "A.Example.org", "*.a.example.org", "example.net"]
LEVELS = ["none", "read", "write"]
# It is about the names that `base` protects, and FILES has none of them.
ABOUT_THE_PRESET = "the preset still restricts"


def random_glob(dice: random.Random, wildcards: int) -> str:
    """Starts from a real path, so that most globs match something."""
    names = dice.choice(FILES).split("/")
    glob = "/".join(names[:dice.randint(1, len(names))])
    pieces = list(glob)
    for _ in range(wildcards):
        start = dice.randrange(len(pieces))
        letter = pieces[start] if pieces[start].isalpha() else "a"
        wide = dice.choice(["*", "**", "**", "**/", "***", "***/"])
        narrow = dice.choice(["?", f"[{letter}x]", "[a-c]", "[a-z]", f"[!{letter}]", "[^x]",
                              "[+-9]", f"{{{letter},x}}", "\\" + letter])
        if dice.random() < 0.6:
            pieces[start:start + dice.randint(0, 6)] = [wide]
        else:
            pieces[start] = narrow
    glob = "".join(pieces) + dice.choice(["", "", "", "", "/", "/**", "/*"])
    # srt denies what it fails to list, so it takes FILE/* for FILE. That is not imitated.
    if glob.endswith("/*") and glob.removesuffix("/*") in FILES:
        return glob.removesuffix("/*")
    return glob


def random_settings(dice: random.Random, workspace: Path) -> Settings:
    def paths(most: int, wildcards: list[int]) -> list[str]:
        return [dice.choice(["", "", "./", "~/work/", f"{workspace}/"])
                + random_glob(dice, dice.choice(wildcards)) for _ in range(dice.randint(0, most))]

    def domains(names: list[str], ports: list[str]) -> list[str]:
        return [dice.choice(names) + dice.choice(ports) for _ in range(dice.randint(0, 3))]

    return {
        "filesystem": {
            "denyRead": paths(3, [0, 1, 1, 2]) + dice.choice([[], [], [], ["~/"]]),
            "allowRead": paths(2, [0, 0, 0, 1]) + dice.choice([[], ["."]]),
            "allowWrite": paths(2, [0, 0, 0, 1]) + dice.choice([[], ["."]]),
            "denyWrite": paths(1, [0, 0, 1]),
        },
        "network": {
            "allowedDomains": domains(DOMAINS, ["", ":443", ":443", ":22", ":80"]),
            "deniedDomains": domains(DOMAINS + ["*"], ["", ":443", ":22"])[:1],
        },
    }


class Comparison:
    def __init__(self, cgfence: Path, srt: Path, home: Path) -> None:
        self.cgfence, self.home, self.workspace = cgfence, home, home / "work"
        for name in FILES:
            (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / name).write_text("content\n")
        # srt looks for nested start-up files with ripgrep, and there are none to find.
        (home / "bin").mkdir()
        (home / "bin/rg").symlink_to("/bin/false")
        self.env = {"HOME": str(home), "PATH": f"{os.environ['PATH']}:{home}/bin"}
        self.srt = subprocess.Popen(["node", Path(__file__).resolve().with_name("srt.mjs"), srt],
                                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                    cwd=self.workspace, env=self.env)
        self.counts: Counter[str] = Counter()

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([self.cgfence, *words], capture_output=True, text=True,
                              cwd=self.workspace, env=self.env)
        if done.returncode not in (0, 1):
            sys.exit(f"cgfence {' '.join(words)}: {done.stderr}")
        return done

    def convert(self, settings: Settings) -> list[str]:
        (self.home / "srt.json").write_text(json.dumps(settings))
        result = json.loads(self.run("import", "--json", "srt", "../srt.json").stdout)
        (self.home / "policy.yaml").write_text(result["policy"])
        return [note for note in result["notes"] if ABOUT_THE_PRESET not in note]

    def allows(self, *act: str) -> bool:
        return self.run("explain", "-p", "../policy.yaml", *act).returncode == 0

    def differences(self, settings: Settings) -> list[tuple[str, str]]:
        assert self.srt.stdin and self.srt.stdout
        files = [str(self.workspace / name) for name in FILES]
        print(json.dumps({"settings": settings, "files": files, "places": PLACES}),
              file=self.srt.stdin, flush=True)
        answer = json.loads(self.srt.stdout.readline())
        theirs = [LEVELS.index(word) for word in answer["files"]] + answer["places"]
        places = [f"{host}:{port}" for host, port in PLACES]
        ours = [self.allows("read", path) and 1 + self.allows("write", path) for path in files]
        ours += [self.allows("connect", place) for place in places]
        self.counts.update(answer["files"])
        self.counts.update("reached" if word else "unreached" for word in answer["places"])
        return [("wider" if here > there else "narrower", name)
                for name, here, there in zip(FILES + places, ours, theirs, strict=True)
                if here != there]

    def faults(self, settings: Settings) -> list[str]:
        notes = self.convert(settings)
        found = []
        if named_in(notes, settings):
            found = [f"{name} is {kind} under {json.dumps(settings)}"
                     for kind, name in self.differences(settings)
                     if not named_in([note for note in notes if note.startswith(kind)], settings)]
        while named := named_in(notes, settings):
            self.counts["noted rules"] += len(named)
            settings = {section: {key: [rule for rule in rules if rule not in named]
                                  for key, rules in lists.items()}
                        for section, lists in settings.items()}
            notes = self.convert(settings)
        self.counts["exact rules"] += len(rules_of(settings))
        return found + [f"{name} is {kind} under {json.dumps(settings)}"
                        for kind, name in self.differences(settings)]


def rules_of(settings: Settings) -> set[str]:
    return {rule for lists in settings.values() for rules in lists.values() for rule in rules}


def named_in(notes: list[str], settings: Settings) -> set[str]:
    return {rule for rule in rules_of(settings) for note in notes
            if any(f" {rule}{end}" in note for end in (", ", ": ", " ("))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cgfence", type=Path, required=True)
    parser.add_argument("--srt", type=Path, required=True, help="the prefix that npm installed to")
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    failed = 0
    # Not in /tmp, where a sandbox has only what it makes.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        comparison = Comparison(options.cgfence.resolve(), options.srt.resolve(), Path(home))
        with comparison.srt:
            for seed in range(options.seed, options.seed + options.rounds):
                settings = random_settings(random.Random(seed), comparison.workspace)
                faults = comparison.faults(settings)
                if faults:
                    failed += 1
                    print(f"SEED={seed}: with no note, {faults[-1]}", flush=True)
    print(f"{failed} of {options.rounds} rounds failed:", dict(comparison.counts))
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
