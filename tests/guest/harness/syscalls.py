"""System-call numbers, from the kernel's headers."""

import re
from pathlib import Path


def numbers(header):
    text = Path("/usr/include/x86_64-linux-gnu/asm", header).read_text()
    return {name: int(number) for name, number in re.findall(r"__NR_(\w+) (\d+)", text)}


NATIVE = numbers("unistd_64.h")
COMPAT = numbers("unistd_32.h")
AT_FDCWD = -100
