"""An io_uring in a probe, driven from here."""

import mmap
import struct

from .probe import Arena, Struct, outcome

SENDMSG, CONNECT, OPENAT, STATX, SEND = 9, 16, 18, 21, 26
RENAMEAT, UNLINKAT, MKDIRAT, SYMLINKAT, LINKAT, SETXATTR, SOCKET = 35, 36, 37, 38, 39, 42, 45
SEND_ZC = 47
IN_WORKER = 1 << 4
SETUP_SQPOLL = 1 << 1
ENTER_WAKE_AND_WAIT = 3
CQE_HAS_MORE = 1 << 1
SQES_OFFSET = 0x10000000


class Ring:
    """One submission slot, so the ring's index array stays all zero."""

    def __init__(self, probe, entry_flags=0, setup_flags=0):
        self.probe, self.entry_flags = probe, entry_flags
        idle_milliseconds = 1
        layout = bytearray(struct.pack("8xI4xI100x", setup_flags, idle_milliseconds))
        self.descriptor = probe.call("io_uring_setup", 1, layout)
        self.rings = self.map(mmap.MAP_SHARED, self.descriptor, 0)
        self.entry = self.map(mmap.MAP_SHARED, self.descriptor, SQES_OFFSET)
        self.scratch = self.map(mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
        self.slots, self.tail, self.head, self.completions = (
            struct.unpack_from("I", layout, offset)[0] for offset in (4, 44, 80, 100))
        self.submitted = self.completed = 0

    def map(self, flags, descriptor, offset):
        return self.probe.call("mmap", 0, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE, flags,
                               descriptor, offset)

    def attempt(self, opcode, fd, addr=0, length=0, addr2=0, flags=0, addr3=0, addr_length=0):
        arena = Arena(self.scratch)
        entry = arena.word(Struct("BBHiQQiIQHHIQQ", opcode, self.entry_flags, 0, fd, addr2, addr,
                                  length, flags, 0, 0, 0, addr_length, addr3, 0))
        self.probe.poke(self.scratch, bytes(arena.content))
        self.probe.poke(self.entry, self.probe.peek(entry, 64))
        self.submitted += 1
        self.probe.poke(self.rings + self.tail, struct.pack("I", self.submitted))
        result, more = self.complete(1)
        if more:
            self.complete(0)
        return outcome(result)

    def complete(self, to_submit):
        self.probe.call("io_uring_enter", self.descriptor, to_submit, 1, ENTER_WAKE_AND_WAIT, 0, 0)
        place = self.rings + self.completions + 16 * (self.completed % self.slots)
        result, flags = struct.unpack("8xiI", self.probe.peek(place, 16))
        self.completed += 1
        self.probe.poke(self.rings + self.head, struct.pack("I", self.completed))
        return result, flags & CQE_HAS_MORE
