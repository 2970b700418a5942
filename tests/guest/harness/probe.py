"""A process that makes system calls on request: programs/probe.c."""

import errno
import os
import select
import struct
import subprocess
from contextlib import contextmanager

from . import syscalls
from .system import PATIENCE, spawn

ARENA = 0x100000
CALL, CALL_32, COPY, FORK, SPAWN, EXECUTE = range(6)
OK = "OK"


class Struct:
    """A structure whose members may be pointers: give bytes or another Struct for those."""

    def __init__(self, layout, *members):
        self.layout, self.members = layout, members


class Arena:
    """The memory that travels with one request. A bytearray is filled from the reply."""

    def __init__(self, base=ARENA):
        self.base = base
        self.content = bytearray()
        self.outputs = []

    def word(self, value):
        if isinstance(value, int):
            return value
        if isinstance(value, Struct):
            data = struct.pack(value.layout, *map(self.word, value.members))
        else:
            data = value if isinstance(value, bytearray) else os.fsencode(value)
        offset = len(self.content)
        self.content += data + bytes(8 - len(data) % 8)
        if isinstance(value, bytearray):
            self.outputs.append((value, offset))
        return self.base + offset

    def copy_back(self, content):
        for buffer, offset in self.outputs:
            buffer[:] = content[offset:offset + len(buffer)]


def outcome(result):
    """OK, or the name of the error, for a result that is a negative errno on failure."""
    return OK if result >= 0 else errno.errorcode[-result]


class Probe:
    """probe.attempt("mkdir", path, 0o755) is "OK" or an error's name, such as "EACCES"."""

    def __init__(self, *launcher, **options):
        self.process = spawn(*launcher, "probe", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             bufsize=0, **options)
        self.pid = self.call("getpid")

    def receive(self, length):
        data = b""
        while len(data) < length:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the probe hangs"
            chunk = self.process.stdout.read(length - len(data))
            assert chunk, f"the probe ended with status {self.process.wait(PATIENCE)}"
            data += chunk
        return data

    def exchange(self, action, number=0, *arguments):
        arena = Arena()
        words = [arena.word(argument) for argument in arguments] + [0] * (6 - len(arguments))
        self.process.stdin.write(
            struct.pack("9q", action, number, *words, len(arena.content)) + arena.content)
        reply = self.receive(8 + len(arena.content))
        arena.copy_back(reply[8:])
        return struct.unpack_from("q", reply)[0]

    def raw(self, name, *arguments):
        return self.exchange(CALL, *syscalls.native(name, *arguments))

    def raw_32(self, name, *arguments):
        return self.exchange(CALL_32, syscalls.COMPAT[name], *arguments)

    def attempt(self, name, *arguments):
        return outcome(self.raw(name, *arguments))

    def attempt_32(self, name, *arguments):
        return outcome(self.raw_32(name, *arguments))

    def call(self, name, *arguments):
        """A call that must succeed; returns its value."""
        result = self.raw(name, *arguments)
        assert result >= 0, f"{name}{arguments}: {outcome(result)}"
        return result

    def peek(self, address, length):
        buffer = bytearray(length)
        self.exchange(COPY, 0, buffer, address, length)
        return bytes(buffer)

    def poke(self, address, data):
        self.exchange(COPY, 0, address, data, len(data))

    def open(self, path, flags=os.O_RDONLY):
        """The outcome of opening; the descriptor is closed again."""
        result = self.raw("open", path, flags, 0o644)
        if result >= 0:
            self.call("close", result)
        return outcome(result)

    def read(self, path):
        return self.open(path)

    def write(self, path):
        return self.open(path, os.O_WRONLY)

    def create(self, path):
        return self.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)

    def stat(self, path):
        return self.attempt("stat", path, bytearray(144))

    def execute(self, path):
        return outcome(self.exchange(EXECUTE, 0, path))

    def write_text(self, path, text, flags=os.O_CREAT | os.O_TRUNC):
        """Must succeed."""
        descriptor = self.call("open", path, os.O_WRONLY | flags, 0o644)
        self.call("write", descriptor, text, len(text))
        self.call("close", descriptor)

    def enter_namespaces(self, more=0):
        """Becomes root of a new user namespace, with a mount namespace of its own."""
        uid = self.call("getuid")
        self.call("unshare", syscalls.CLONE_NEWUSER | syscalls.CLONE_NEWNS | more)
        self.write_text("/proc/self/setgroups", "deny", 0)
        for table in ("uid_map", "gid_map"):
            self.write_text(f"/proc/self/{table}", f"0 {uid} 1", 0)

    def spawn(self, name="fork", *arguments):
        """Starts an idle child by a call of the clone family; its pid, or a negative errno."""
        return self.exchange(SPAWN, *syscalls.native(name, *arguments))

    @contextmanager
    def child(self):
        """Within the block, calls are made by a forked child, which then exits."""
        assert self.exchange(FORK) == 0
        try:
            yield self.call("getpid")
        finally:
            self.raw("exit", 0)

    def close(self):
        """Lets the probe exit; returns the status of what launched it."""
        self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()
