"""The maps that the daemon shares, for bringing about states that are otherwise rare."""

import ctypes
import mmap
import os
import struct
from collections import namedtuple
from contextlib import contextmanager

from .daemon import PINS
from .syscalls import BPF_OBJ_GET, NATIVE

CACHE_MASK_AT = 28
MEMBER_CACHE_SLOTS = 1 << 16
FIRST_USER_ACCOUNT = 4098
MACHINE_ACCOUNT = FIRST_USER_ACCOUNT + 4097
ACCOUNT = struct.Struct("IIqqqQ")
OWNED_AT = 8
Account = namedtuple("Account", "outermost user owned queued_denials queued_changes unlogged")


def open_map(name):
    path = ctypes.create_string_buffer(bytes(PINS / "maps" / name))
    attributes = struct.pack("QII", ctypes.addressof(path), 0, 0)
    descriptor = ctypes.CDLL(None).syscall(NATIVE["bpf"], BPF_OBJ_GET, attributes, len(attributes))
    assert descriptor >= 0
    return descriptor


@contextmanager
def overwritten(name, offset, content):
    descriptor = open_map(name)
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


def colliding_member_cache():
    """As if every cgroup shared its slot with another. No sandbox may outlast it."""
    return overwritten("roster", 0, b"\xff" * 8 * MEMBER_CACHE_SLOTS)


def shared_accounts():
    descriptor = open_map("accounts")
    try:
        return mmap.mmap(descriptor, ACCOUNT.size * (MACHINE_ACCOUNT + 1))
    finally:
        os.close(descriptor)


def read_accounts():
    with shared_accounts() as memory:
        return [Account(*fields) for fields in ACCOUNT.iter_unpack(memory[:])]


@contextmanager
def owning(index, count):
    """As if the account had that many objects. What is charged meanwhile stays charged."""
    def add(amount):
        with shared_accounts() as memory:
            at = index * ACCOUNT.size + OWNED_AT
            struct.pack_into("q", memory, at, struct.unpack_from("q", memory, at)[0] + amount)

    missing = count - read_accounts()[index].owned
    add(missing)
    try:
        yield
    finally:
        add(-missing)
