"""System-call numbers, from the kernel's headers, and the flags that Python lacks."""

import os
import re
import signal
import struct
from pathlib import Path

HEADERS = {"x86_64": ("x86_64-linux-gnu/asm/unistd_64.h", "x86_64-linux-gnu/asm/unistd_32.h"),
           "aarch64": ("aarch64-linux-gnu/asm/unistd_64.h", "arm-linux-gnueabi/asm/unistd-eabi.h")}
NATIVE_HEADER, COMPAT_HEADER = HEADERS[os.uname().machine]


def numbers(header):
    text = Path("/usr/include", header).read_text()
    found = re.findall(r"__NR_(\w+) (?:\(__NR_SYSCALL_BASE \+ )?(\d+)", text)
    return {name: int(number) for name, number in found}


NATIVE = numbers(NATIVE_HEADER)
COMPAT = numbers(COMPAT_HEADER)
AT_FDCWD = -100
AT_SYMLINK_NOFOLLOW = 0x100
AT_REMOVEDIR = 0x200
AT_SYMLINK_FOLLOW = 0x400
CLONE_NEWNS = 0x20000
CLONE_NEWCGROUP = 0x2000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
CLONE_INTO_CGROUP = 0x200000000
MS_BIND = 0x1000
MS_REC = 0x4000
MS_PRIVATE = 0x40000
RENAME_EXCHANGE = 2
PTRACE_TRACEME, PTRACE_SEIZE = 0, 0x4206
BPF_MAP_CREATE, BPF_OBJ_GET, BPF_PROG_GET_NEXT_ID = 0, 7, 11


def timespec(milliseconds):
    return struct.pack("qq", milliseconds // 1000, milliseconds % 1000 * 1_000_000)


# arm64 has only the newer form of each of these.
SUCCESSORS = {
    "access": lambda path, mode: ("faccessat", AT_FDCWD, path, mode),
    "chmod": lambda path, mode: ("fchmodat", AT_FDCWD, path, mode),
    "chown": lambda path, uid, gid: ("fchownat", AT_FDCWD, path, uid, gid, 0),
    "fork": lambda: ("clone", signal.SIGCHLD),
    "link": lambda old, new: ("linkat", AT_FDCWD, old, AT_FDCWD, new, 0),
    "lstat": lambda path, out: ("newfstatat", AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW),
    "mkdir": lambda path, mode: ("mkdirat", AT_FDCWD, path, mode),
    "mknod": lambda path, mode, device: ("mknodat", AT_FDCWD, path, mode, device),
    "open": lambda path, flags, mode=0: ("openat", AT_FDCWD, path, flags, mode),
    "poll": lambda entries, count, wait: ("ppoll", entries, count, timespec(wait), 0),
    "readlink": lambda path, out, size: ("readlinkat", AT_FDCWD, path, out, size),
    "rename": lambda old, new: ("renameat", AT_FDCWD, old, AT_FDCWD, new),
    "rmdir": lambda path: ("unlinkat", AT_FDCWD, path, AT_REMOVEDIR),
    "stat": lambda path, out: ("newfstatat", AT_FDCWD, path, out, 0),
    "symlink": lambda target, path: ("symlinkat", target, AT_FDCWD, path),
    "unlink": lambda path: ("unlinkat", AT_FDCWD, path, 0),
}


def native(name, *arguments):
    """The number and the arguments with which this machine makes the call."""
    if name not in NATIVE:
        name, *arguments = SUCCESSORS[name](*arguments)
    return NATIVE[name], *arguments
