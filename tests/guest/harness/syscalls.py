"""System-call numbers, from the kernel's headers, and the flags that Python lacks."""

import re
from pathlib import Path


def numbers(header):
    text = Path("/usr/include/x86_64-linux-gnu/asm", header).read_text()
    return {name: int(number) for name, number in re.findall(r"__NR_(\w+) (\d+)", text)}


NATIVE = numbers("unistd_64.h")
COMPAT = numbers("unistd_32.h")
AT_FDCWD = -100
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
