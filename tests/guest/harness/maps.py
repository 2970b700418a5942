"""The maps that the daemon shares, for bringing about states that are otherwise rare."""

import ctypes
import mmap
import os
import struct
from contextlib import contextmanager

from .daemon import PINS
from .syscalls import BPF_OBJ_GET, NATIVE

CACHE_MASK_AT = 28
ROSTER_LINES = 1 << 16


@contextmanager
def overwritten(name, offset, content):
    path = ctypes.create_string_buffer(bytes(PINS / "maps" / name))
    attributes = struct.pack("QII", ctypes.addressof(path), 0, 0)
    descriptor = ctypes.CDLL(None).syscall(NATIVE["bpf"], BPF_OBJ_GET, attributes, len(attributes))
    assert descriptor >= 0
    end = offset + len(content)
    with mmap.mmap(descriptor, end) as memory:
        os.close(descriptor)
        before, memory[offset:end] = memory[offset:end], content
        try:
            yield before
        finally:
            memory[offset:end] = before


@contextmanager
def colliding_cache():
    """Every folder of every sandbox gets the same entry."""
    with overwritten("settings", CACHE_MASK_AT, bytes(4)) as mask:
        assert mask == b"\xff" * 4, "struct settings has changed"
        yield


def crowded_roster():
    """As if every cgroup shared its line with another. No sandbox may outlast it."""
    return overwritten("roster", 0, b"\xff" * 8 * ROSTER_LINES)
