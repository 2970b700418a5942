"""Ways in which one of dev's sandboxes uses up something that users share."""

import errno
import json
import os
from contextlib import contextmanager, suppress
from pathlib import Path

from .nested import spawn_inside, start_child
from .system import as_root, make_file

RUN_SPARE_BYTES = 16 << 20
FILLER = Path("/run/filler")


def write_policy(path, denied):
    return make_file(path, json.dumps({"version": 1, "files": {"deny": denied}}))


def start_slow_compiles(cleanup, parent, workspace):
    """Three nested starts, with a policy whose compilation takes all the work that it may."""
    policy = write_policy(workspace / "hard.yaml", [
        {"path": f"**/*.k{number}", "except": [f"**/t{number}*/**"]} for number in range(200)])
    return [spawn_inside(cleanup, parent, workspace, "cgfence", "run", "--quiet", "-p", policy,
                         "--", "true") for _ in range(3)]


@contextmanager
def small_run():
    space = os.statvfs("/run")
    used = (space.f_blocks - space.f_bfree) * space.f_frsize
    as_root("mount", "-o", f"remount,size={used + RUN_SPARE_BYTES}", "/run")
    try:
        yield
    finally:
        FILLER.unlink(missing_ok=True)
        as_root("mount", "-o", f"remount,size={space.f_blocks * space.f_frsize}", "/run")


def fill_run():
    """Takes whatever is free in a small_run(), until FILLER is removed."""
    with open(FILLER, "ab", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(1 << 20))
        except OSError as error:
            assert error.errno == errno.ENOSPC


def large_policy(workspace):
    """Its record takes some 200 kB, and its rules share all but their last name."""
    folder = "/".join(["x" * 200] * 5)
    return write_policy(workspace / "large.yaml", [f"{folder}/{number}" for number in range(200)])


def start_until_refused(start):
    """Returns the sandboxes that start() gave, and why it then failed."""
    started = []
    while len(started) < 60:
        try:
            started.append(start())
        except AssertionError as refusal:
            return started, str(refusal)
    raise AssertionError("no start was refused")


def fill_records(cleanup, parent, workspace):
    policy = large_policy(workspace)
    return start_until_refused(lambda: start_child(cleanup, parent, workspace, "-p", policy))


def remove_from_tmp(prefix):
    for entry in os.listdir("/tmp"):
        if entry.startswith(prefix):
            with suppress(FileNotFoundError):
                os.unlink(f"/tmp/{entry}")
