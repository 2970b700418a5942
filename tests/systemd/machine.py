"""systemd, logind and dpkg, as the tests use them."""

import itertools
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from harness.system import as_root, make_file, run

PREPARED = Path("/usr/local/src")
CGROUPS = Path("/sys/fs/cgroup")
UNIT = "cgfenced.service"
SLOW = 300
# A login through PAM and logind, which then runs the words that follow in dev's project.
LOGIN = ("su", "--login", "dev", "--session-command", 'cd project && exec "$@"', "--", "sh")
serial = itertools.count(1)


def systemctl(*arguments):
    return as_root("systemctl", *arguments, timeout=SLOW)


def show(unit, *names):
    """One property's value, or a list of several."""
    lines = systemctl("show", *(f"--property={name}" for name in names), "--", unit).splitlines()
    values = dict(line.split("=", 1) for line in lines)
    return values[names[0]] if len(names) == 1 else [values[name] for name in names]


def journal():
    """The events that journald holds."""
    entries = as_root("journalctl", "--all", "--output=json", "--identifier=cgfence").splitlines()
    return [json.loads(entry["CGFENCE_EVENT"]) for entry in map(json.loads, entries)
            if "CGFENCE_EVENT" in entry]


def dpkg(*arguments):
    return run("dpkg", *arguments, user="root", timeout=SLOW)


def shorten_package_records():
    as_root("mount", "-t", "tmpfs", "tmpfs", "/var/lib/apt/lists")
    if not is_second_boot():
        shutil.copy(PREPARED / "status", "/var/lib/dpkg/status")
        Path("/var/lib/dpkg/triggers/File").write_text("")


def is_second_boot():
    return Path("/var/lib/rebooted").exists()


def install(name):
    result = dpkg("--install", PREPARED / name)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def logged_in(*command, **options):
    return run(*LOGIN, *command, **{"user": "root", "timeout": SLOW} | options)


def is_confining():
    result = logged_in("cgfence", "run", "--", "sh", "-c", "head -c 0 README && ! cat .env")
    return result.returncode == 0 and "Permission denied" in result.stderr


def as_service(*properties):
    """A unit's name, and the words that run those that follow as dev in a service of that name."""
    name = f"job-{next(serial)}.service"
    return name, ("systemd-run", "--quiet", "--pipe", "--collect", f"--unit={name}", "--uid=dev",
                  "--working-directory=/home/dev/project",
                  *(f"--property={each}" for each in properties), "--")


def cgroup_of(pid):
    return Path(Path(f"/proc/{pid}/cgroup").read_text().partition("0::")[2].strip())


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


def processes_of(unit):
    """The name and the user of each."""
    pids = (CGROUPS / "system.slice" / unit / "cgroup.procs").read_text().split()
    listing = as_root("ps", "-o", "comm=", "-o", "user:32=", *pids)
    return [tuple(line.split()) for line in listing.splitlines()]


@contextmanager
def unit_file(name, text):
    path = make_file(Path("/run/systemd/system", name), text, "root")
    systemctl("daemon-reload")
    try:
        yield
    finally:
        path.unlink()
        systemctl("daemon-reload")


@contextmanager
def daemon_with(line):
    """The daemon's unit has one more setting, from its next start until the block's end."""
    try:
        with unit_file(f"{UNIT}.d/test.conf", f"[Service]\n{line}\n"):
            yield
    finally:
        systemctl("restart", UNIT)
