"""A root that fits in an initramfs, for a kernel that has no modules to reach any other."""

import re
import shutil
import subprocess
from pathlib import Path

# busybox stands in for the rest.
PROGRAMS = ("bash", "env", "git", "ip", "setpriv", "setsid", "socat")
FOLDERS = ("dev", "etc", "home", "mnt", "proc", "root", "run", "sys", "tmp", "usr/bin", "usr/lib",
           "usr/lib64", "usr/local", "usr/sbin", "var/lib", "var/log", "var/tmp")


def libraries(programs: list[Path]) -> set[Path]:
    # ldd fails if any of them is static or a script, and still lists the others.
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return {Path(name) for name in re.findall(r"(/\S+) \(0x", listing)}


def write(tree: Path, stage: Path) -> None:
    """This machine's PROGRAMS, and the libraries that they and the programs in `stage` need."""
    for name in FOLDERS:
        (tree / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64", "sbin"):
        (tree / name).symlink_to(f"usr/{name}")
    programs = [Path("/bin", name) for name in PROGRAMS]
    installed = [path for path in stage.rglob("*") if path.is_file() and path.stat().st_mode & 1]
    for path in (*programs, Path("/bin/busybox"), *libraries(programs + installed)):
        copy = tree / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    for applet in subprocess.check_output(["/bin/busybox", "--list"], text=True).split():
        if not (tree / "bin" / applet).exists():
            (tree / "bin" / applet).symlink_to("busybox")
