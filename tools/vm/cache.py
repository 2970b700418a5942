"""What is fetched once and kept, in the user's cache."""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


class Unavailable(Exception):
    """Something that a guest needs cannot be had."""


def path(name: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "cgfence" / name


@contextmanager
def locked(entry: Path) -> Iterator[None]:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{entry}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def once(name: str, make: Callable[[Path], Path]) -> Path:
    """The entry `name`. If it is absent, `make` builds it in a scratch folder and returns it."""
    entry = path(name)
    with locked(entry):
        if not entry.exists():
            with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
                make(Path(scratch)).rename(entry)
    return entry
