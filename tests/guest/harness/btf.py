"""Showing the loader a kernel other than the one that runs."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from .system import as_root

KERNEL_TYPES = Path("/sys/kernel/btf/vmlinux")


@contextmanager
def renamed(names):
    """Within the block the kernel's BTF has new names, each as long as the old one."""
    content = KERNEL_TYPES.read_bytes()
    edited = bytearray(content)
    for old, new in names.items():
        assert len(old) == len(new)
        if (place := content.find(f"\0{old}\0".encode())) >= 0:
            edited[place + 1:place + 1 + len(new)] = new.encode()
    assert edited != content, f"the kernel has none of {names}"
    with tempfile.NamedTemporaryFile(dir="/run") as copy:
        copy.write(edited)
        copy.flush()
        Path(copy.name).chmod(0o444)
        as_root("mount", "--bind", copy.name, KERNEL_TYPES)
        try:
            yield
        finally:
            as_root("umount", "--lazy", KERNEL_TYPES)
