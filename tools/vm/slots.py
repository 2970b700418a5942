"""At most two guests run on a machine at once: more only make each other time out."""

import fcntl
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

SLOTS = 2


def open_lock(name: str) -> int:
    path = f"/tmp/cgfence-guest-{name}.lock"
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    os.fchmod(descriptor, 0o444)
    return descriptor


def take_free() -> int | None:
    for number in range(SLOTS):
        descriptor = open_lock(str(number))
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            os.close(descriptor)
    return None


@contextmanager
def slot() -> Iterator[None]:
    # Only the head of the queue polls, so a newcomer does not overtake those who wait.
    with open(open_lock("queue")) as queue:
        fcntl.flock(queue, fcntl.LOCK_EX)
        held = take_free()
        if held is None:
            print(f"guest: waiting, as {SLOTS} guests are running", file=sys.stderr)
        while held is None:
            time.sleep(0.2)
            held = take_free()
    with open(held):
        yield
