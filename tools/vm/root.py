"""Roots of Debian releases other than this machine's, to build in and to boot."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache

CHECKOUT = Path(__file__).resolve().parent.parent.parent
CACHE_VERSION = 1
NETWORK_SETTINGS = ("Acquire::http", "Acquire::https", "Acquire::Check-Valid-Until",
                    "Acquire::Check-Date")
HOOKS = (
    # A user namespace cannot make devices, and the packages' scripts need only these.
    '--setup-hook=mkdir -p "$1/dev"; for name in null urandom; do '
    'touch "$1/dev/$name"; mount --bind /dev/$name "$1/dev/$name"; done',
    # Nothing in a root may start a server, and none needs an index of its manuals.
    '--customize-hook=cd "$1/usr/sbin"; printf "#!/bin/sh\\nexit 101\\n" >policy-rc.d; '
    'chmod 755 policy-rc.d',
    '--customize-hook=echo man-db man-db/auto-update boolean false | '
    'chroot "$1" debconf-set-selections')


def as_root() -> list[str]:
    """What goes before a command that must see a root's files with their proper owners."""
    return [] if os.geteuid() == 0 else ["unshare", "--map-auto", "--map-root-user"]


@dataclass(frozen=True)
class Root:
    folder: Path
    debian: int
    name: str

    @property
    def build(self) -> str:
        """The folder of what is compiled here, apart from what this machine compiles."""
        return f"build/{self.name}"

    def command(self, *command: str) -> list[str]:
        """`command` as root in here, with the checkout, the cache and /tmp at their own paths."""
        shared = ("/tmp", tempfile.gettempdir(), str(cache.path("")), str(CHECKOUT))
        here = Path.cwd() if Path.cwd().is_relative_to(CHECKOUT) else CHECKOUT
        return [*as_root(), "bwrap", "--die-with-parent", "--cap-add", "ALL",
                "--bind", str(self.folder), "/", "--dev-bind", "/dev", "/dev",
                "--bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys", "--tmpfs", "/run",
                "--ro-bind", "/etc/resolv.conf", "/etc/resolv.conf",
                "--ro-bind", "/etc/hosts", "/etc/hosts",
                *(word for path in shared for word in ("--bind", path, path)),
                "--chdir", str(here), "env", "HOME=/root", "LC_ALL=C.UTF-8",
                "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
                f"XDG_CACHE_HOME={cache.path('').parent}", f"BUILD={self.build}",
                # One release's make cannot join the job server of another's.
                f"MAKEFLAGS=-j{os.cpu_count()} --no-print-directory", *command]

    def run(self, *command: str) -> None:
        subprocess.run(self.command(*command), check=True, stdin=subprocess.DEVNULL,
                       stdout=sys.stderr)


def bootstrap(debian: int, scratch: Path) -> Path:
    archive = apt.Archive(debian)
    print(f"guest: making a Debian {debian} root", file=sys.stderr)
    settings = subprocess.check_output(["apt-config", "dump", "--no-empty", *NETWORK_SETTINGS])
    (scratch / "apt.conf").write_bytes(settings + b'DPkg::Lock::Timeout "600";\n')
    try:
        subprocess.run(
            [*as_root(), "unshare", "--mount", "mmdebstrap", "--quiet", "--mode=root",
             "--variant=apt", "--skip=chroot/mount/dev",
             "--include=make,python3,netbase,procps", f"--aptopt={scratch}/apt.conf",
             "--dpkgopt=force-unsafe-io", "--skip=cleanup/apt/lists",
             *HOOKS, archive.codename, scratch / "root",
             *archive.sources()], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        subprocess.run([*as_root(), "rm", "-rf", "--one-file-system", scratch / "root"])
        raise
    return scratch / "root"


def prepare(debian: int, cross: bool = False) -> Root:
    """Nearly empty at first. What is installed in it stays.

    Cross builds have their own, as some libraries cannot be installed for two architectures.
    """
    name = f"debian{debian}-cross" if cross else f"debian{debian}"
    entry = f"roots-v{CACHE_VERSION}/{name}"
    if not cache.path(entry).exists():
        subprocess.run([CHECKOUT / "tools/install-packages", "roots"], check=True)
    return Root(cache.once(entry, lambda scratch: bootstrap(debian, scratch)), debian, name)
