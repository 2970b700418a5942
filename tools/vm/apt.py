"""Any Debian release's packages, through an apt state that leaves this machine's alone."""

import functools
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import cache

CODENAMES = {12: "bookworm", 13: "trixie"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LISTS_LAST_SECONDS = 24 * 3600
# The machine's other settings, such as its proxy, still hold.
SETTINGS = """\
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
#clear APT::Default-Release;
APT::Architecture "{architecture}";
APT::Architectures {{ "{architecture}"; }};
APT::Sandbox::User "root";
Acquire::Languages "none";
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "/dev/null";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "/dev/null";
Dir::State::Lists "{folder}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{folder}";
Dir::Cache::pkgcache "pkgcache.bin";
"""


@functools.cache
def mirror(label: str) -> str | None:
    """The address from which this machine takes the archive with that label."""
    addresses = subprocess.check_output(
        ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}"], text=True)
    return next(iter(addresses.split()), None)


def extract_all(folder: Path, tree: Path) -> None:
    for package in sorted(folder.glob("*.deb")):
        subprocess.run(["dpkg-deb", "-x", package, tree], check=True)


@dataclass(frozen=True)
class Archive:
    """One release for one architecture, with its security updates."""

    debian: int
    architecture: str = "amd64"
    backports: bool = False

    @property
    def codename(self) -> str:
        return CODENAMES[self.debian]

    @property
    def folder(self) -> Path:
        suffix = "-backports" if self.backports else ""
        return cache.path(f"apt/{self.codename}{suffix}-{self.architecture}")

    def sources(self) -> list[str]:
        if not mirror("Debian"):
            raise cache.Unavailable("apt has no lists from a Debian mirror: "
                                    "run `sudo apt-get update` on Debian 12 or 13")
        suites = {self.codename: mirror("Debian"),
                  f"{self.codename}-security": mirror("Debian-Security")}
        if self.backports:
            suites[f"{self.codename}-backports"] = mirror("Debian")
        return [f"deb [signed-by={KEYRING}] {address} {suite} main"
                for suite, address in suites.items() if address]

    def run(self, program: str, *arguments: str, cwd: Path | None = None) -> str:
        done = subprocess.run([program, "-qq", "-c", self.folder / "apt.conf", *arguments], cwd=cwd,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise cache.Unavailable(f"`{program} {' '.join(arguments)}` failed for Debian "
                                    f"{self.debian}:\n{done.stderr.strip()}")
        return done.stdout

    def update(self) -> str:
        (self.folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self.folder / "sources.list").write_text("\n".join(self.sources()) + "\n")
        (self.folder / "apt.conf").write_text(
            SETTINGS.format(architecture=self.architecture, folder=self.folder))
        self.run("apt-get", "update", "--error-on=any")
        return self.run("apt-cache", "pkgnames")

    def names(self) -> set[str]:
        """The names of all packages, from lists that are at most a day old if that is possible."""
        saved = self.folder / "names"
        with cache.locked(self.folder):
            if not saved.exists() or time.time() - saved.stat().st_mtime > LISTS_LAST_SECONDS:
                try:
                    saved.write_text(self.update())
                except cache.Unavailable as error:
                    if not saved.exists():
                        raise
                    print(f"guest: {error}\nguest: using the lists of before", file=sys.stderr)
                    saved.touch()
            return set(saved.read_text().split())

    def extract(self, packages: list[str], scratch: Path, tree: Path) -> None:
        print(f"guest: fetching {' '.join(packages)}", file=sys.stderr)
        self.run("apt-get", "download", *packages, cwd=scratch)
        extract_all(scratch, tree)

    def extract_with_dependencies(self, packages: list[str], scratch: Path, tree: Path) -> None:
        print(f"guest: fetching Debian {self.debian} for {self.architecture}", file=sys.stderr)
        self.run("apt-get", "install", "--download-only", "--no-install-recommends", "-o",
                 f"Dir::Cache::Archives={scratch}", "-o", "Debug::NoLocking=true", *packages)
        extract_all(scratch, tree)
