"""Running programs and making files as the guest's users."""

import json
import os
import subprocess
import time
from pathlib import Path

UIDS = {"root": 0, "dev": 1000, "other": 1001}
PATIENCE = 60


def home_of(user):
    return Path("/root" if user == "root" else f"/home/{user}")


def spawn(*command, user="dev", env=None, **options):
    """subprocess.Popen as `user`, with a login's environment plus `env`."""
    uid = UIDS[user]
    login = {"PATH": os.environ["PATH"], "HOME": str(home_of(user)), "USER": user,
             "LOGNAME": user, "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
    identity = {"user": uid, "group": uid, "extra_groups": []} if uid else {}
    defaults = {"cwd": home_of(user), "stdin": subprocess.DEVNULL, "start_new_session": True}
    words = [str(word) if isinstance(word, int) else word for word in command]
    return subprocess.Popen(words, env=login | (env or {}), **identity, **defaults | options)


def run(*command, input="", check=False, timeout=PATIENCE, **options):
    """Runs to the end; returns a CompletedProcess with text."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with spawn(*command, errors="surrogateescape", **pipes | options) as process:
        try:
            output, errors = process.communicate(input, timeout)
        except BaseException:
            process.kill()
            raise
    if check:
        assert process.returncode == 0, f"{command} exited {process.returncode}: {output}{errors}"
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def as_root(*command, **options):
    """Runs a command that must succeed; returns its output."""
    return run(*command, user="root", check=True, **options).stdout


def cgfence(*arguments, **options):
    return run("cgfence", *arguments, **options)


def cgfence_json(command, *arguments, **options):
    """The objects that a command prints with --json. It must succeed."""
    output = cgfence(command, "--json", *arguments, check=True, **options).stdout
    return [json.loads(line) for line in output.split("\n") if line]


def make_folder(path, user="dev"):
    path = Path(path)
    if not path.is_dir():
        make_folder(path.parent, user)
        path.mkdir()
        os.chown(path, UIDS[user], UIDS[user])
    return path


def make_file(path, text="data\n", user="dev", mode=0o644):
    """Also makes the folders above it."""
    path = Path(path)
    make_folder(path.parent, user)
    path.write_bytes(os.fsencode(text))
    os.chown(path, UIDS[user], UIDS[user])
    path.chmod(mode)
    return path


def make_link(path, target, user="dev"):
    make_folder(path.parent, user)
    path.symlink_to(target)
    os.lchown(path, UIDS[user], UIDS[user])
    return path


def wait_until(condition, what, timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.05)
    return value
