"""One run of QEMU: what goes in, and the output and exit status that come back."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import BinaryIO

from . import cache, kernel, slots, small_root
from .root import CHECKOUT
from .system import System

HERE = Path(__file__).resolve().parent
USERS = {"dev": 1000, "other": 1001}
LSMS_WITHOUT_BPF = "landlock,lockdown,yama,integrity,apparmor,tomoyo"
ICOUNT = ("-smp", "1", "-icount", "shift=0,sleep=off")
DEFAULT_TIMEOUT = 600
TIMED_OUT = 124
DIED = 125
REBOOT = "reboot: Restarting system"
KERNEL_FAULT = re.compile(r"\] (BUG: |Oops|kernel BUG|WARNING: .*CPU|general protection"
                          r"|Kernel panic)")


class Options:
    kernel: str
    debian: int | None
    user: str
    daemon: bool
    systemd: bool
    cpus: int
    memory: int
    append: str
    no_bpf_lsm: bool
    icount: bool
    timeout: float | None
    out: Path | None
    install: str
    launcher: str | None
    prepare: bool
    listing: bool
    command: list[str]

    @property
    def interactive(self) -> bool:
        return not self.command and sys.stdin.isatty()


def system_accounts(table: Path) -> str:
    lines = table.read_text().splitlines(keepends=True)
    return "".join(line for line in lines if re.match(r"[^:]*:[^:]*:(\d{1,3}|65534):", line))


def write_etc(etc: Path, system: System) -> None:
    """The files that must not be this machine's."""
    files = {
        "passwd": system_accounts(system.folder / "etc/passwd") + "".join(
            f"{name}:x:{uid}:{uid}::/home/{name}:/bin/bash\n" for name, uid in USERS.items()),
        "group": system_accounts(system.folder / "etc/group") + "".join(
            f"{name}:x:{gid}:\n" for name, gid in USERS.items()),
        "hostname": "guest\n",
        "hosts": "127.0.0.1 localhost guest\n::1 localhost\n",
        "resolv.conf": "nameserver 192.0.2.2\n",
        "gitconfig": "[user]\nname = dev\nemail = dev@example.org\n[init]\ndefaultBranch = main\n",
    }
    etc.mkdir()
    for name, text in files.items():
        (etc / name).write_text(text)


def write_share(share: Path, system: System, options: Options) -> None:
    """What the guest sees as /mnt/guest."""
    (share / "stage/usr/local").mkdir(parents=True)
    if options.install:
        system.install(options.install, share / "stage")
    write_etc(share / "etc", system)
    for name in ("session", "first-boot"):
        shutil.copy(HERE / name, share)
    if not options.command and not options.interactive:
        (share / "script").write_bytes(sys.stdin.buffer.read())


def checkout_in_guest() -> Path:
    """Its own path, unless that lies in a home that the tests empty."""
    in_the_way = any(CHECKOUT.is_relative_to(f"/home/{name}") for name in USERS)
    return Path("/mnt/checkout") if in_the_way else CHECKOUT


def write_initramfs(image: kernel.Image, system: System, scratch: Path, options: Options) -> None:
    size = shutil.get_terminal_size()
    settings = {
        "checkout": checkout_in_guest(), "user": options.user, "daemon": options.daemon,
        "interactive": options.interactive, "rows": size.lines, "columns": size.columns,
        "term": os.environ.get("TERM", "dumb"), "systemd": options.systemd,
        "modules": image.series.has_modules,
    }
    command = options.command or ["bash", "/mnt/guest/script"]
    text = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items())
    tree = scratch / "initramfs"
    (tree / "bin").mkdir(parents=True)
    shutil.copy(system.folder / "bin/busybox", tree / "bin")
    (tree / "settings").write_bytes(os.fsencode(f"{text}set -- {shlex.join(command)}\n"))
    shutil.copy(HERE / "init", tree)
    if image.series.has_modules:
        modules = image.initramfs.read_bytes()
    else:
        modules = b""
        small_root.write(tree / "small-root", scratch / "share/stage")
        shutil.copytree(scratch / "share", tree / "share", symlinks=True)
    (scratch / "initrd").write_bytes(modules + kernel.archive(tree))


def write_disk(path: Path) -> None:
    with open(path, "wb") as disk:
        disk.truncate(4 << 30)
    # The benchmark makes more small files than the usual number of inodes allows.
    subprocess.run([kernel.admin_tool("mkfs.ext4"), "-q", "-i", "8192", "-E",
                    "root_owner=0:0,assume_storage_prezeroed=1", path], check=True)


def emulator_arguments(image: kernel.Image, options: Options) -> list[str]:
    if image.series.archive.architecture == "arm64":
        # It runs 32-bit programs, and lacks pointer authentication, which is slow to emulate.
        return ["qemu-system-aarch64", "-machine", "virt", "-accel", "tcg", "-cpu", "neoverse-n1",
                *(ICOUNT if options.icount else ["-smp", str(options.cpus)])]
    return ["qemu-system-x86_64", *processor_arguments(options)]


def processor_arguments(options: Options) -> list[str]:
    accelerated = (re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
                   and os.access("/dev/kvm", os.R_OK | os.W_OK))
    emulated = ["-accel", "tcg", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand"]
    if options.icount:
        # Without these, TLS would cost many times what it does on any real machine.
        emulated[-1] += ",+aes,+pclmulqdq"
        return [*emulated, *ICOUNT]
    return [*(["-accel", "kvm", "-cpu", "host"] if accelerated else emulated),
            "-smp", str(options.cpus)]


def boot_line(image: kernel.Image, options: Options) -> str:
    console = "ttyAMA0" if image.series.archive.architecture == "arm64" else "ttyS0"
    words = [f"console={console}", "loglevel=5", "panic=-1", "no_timer_check", "cryptomgr.notests"]
    if not options.icount:  # instruction counts are taken with Debian's defaults
        # At the same addresses, a program's translated code serves its next run too.
        words += ["mitigations=off", "tsc=reliable", "norandmaps"]
    if options.systemd:
        words.append("systemd.show_status=error")
    if options.no_bpf_lsm:
        words.append(f"lsm={LSMS_WITHOUT_BPF}")
    return " ".join([*words, options.append])


def quoted(path: Path) -> str:
    return str(path).replace(",", ",,")


def qemu_arguments(image: kernel.Image, system: System, scratch: Path,
                   options: Options) -> list[str]:
    arguments = [
        *system.launcher, "setpriv", "--pdeathsig", "KILL",
        *([options.launcher] if options.launcher else []), *emulator_arguments(image, options),
        "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none", "-m", str(options.memory),
        "-kernel", str(image.vmlinux), "-initrd", str(scratch / "initrd"),
        "-append", boot_line(image, options), "-serial", f"file:{scratch}/console"]
    if image.series.has_modules:
        arguments += virtio_arguments(image, system, scratch, options)
    return arguments


def virtio_arguments(image: kernel.Image, system: System, scratch: Path,
                     options: Options) -> list[str]:
    arguments = ["-device", "virtio-serial-pci",
                 "-drive", f"file={quoted(scratch)}/home,format=raw,if=virtio,cache=unsafe"]
    if options.systemd:
        arguments += ["-drive", f"file={quoted(scratch)}/root,format=raw,if=virtio,cache=unsafe"]
    shares = {"root": system.folder, "checkout": CHECKOUT, "kernel": image.folder,
              "guest": scratch / "share", "out": options.out or scratch / "out"}
    for tag, path in shares.items():
        access = "" if tag == "out" else ",readonly=on"
        arguments += ["-virtfs", f"local,path={quoted(path)},mount_tag={tag},"
                                 f"security_model=none,multidevs=remap{access}"]
    # Left unmounted, for tests of 9p itself. It keeps owners even when QEMU is not root.
    arguments += ["-virtfs", f"local,path={quoted(scratch)}/spare,mount_tag=spare,"
                             "security_model=mapped-file"]
    if options.interactive:
        arguments += ["-chardev", "stdio,id=shell,signal=off",
                      "-device", "virtconsole,chardev=shell"]
    return arguments


class Port:
    """A port whose bytes a thread copies to a stream."""

    def __init__(self, number: int, sink: BinaryIO, virtio: bool) -> None:
        self.ours, self.theirs = socket.socketpair()
        device = f"virtserialport,nr={number}" if virtio else f"isa-serial,index={number}"
        self.arguments = ["-chardev", f"socket,id=port{number},fd={self.theirs.fileno()}",
                          "-device", f"{device},chardev=port{number}"]
        self.thread = threading.Thread(target=self.copy, args=(sink,), daemon=True)
        self.thread.start()

    def copy(self, sink: BinaryIO) -> None:
        while chunk := self.ours.recv(1 << 16):
            try:
                sink.write(chunk)
                sink.flush()
            except BrokenPipeError:
                sink = open(os.devnull, "wb")

    def drain(self) -> None:
        self.theirs.close()
        self.thread.join()


def boot(arguments: list[str], scratch: Path, options: Options, virtio: bool) -> bool:
    """Run QEMU to its end. False if it had to be ended."""
    timeout = options.timeout or (None if options.interactive else DEFAULT_TIMEOUT)
    with open(scratch / "status", "wb") as status:
        sinks = (sys.stdout.buffer, sys.stderr.buffer, status)
        ports = [Port(number, sink, virtio) for number, sink in enumerate(sinks, 1)]
        try:
            subprocess.run(arguments + [word for port in ports for word in port.arguments],
                           pass_fds=[port.theirs.fileno() for port in ports], timeout=timeout,
                           stdin=None if options.interactive else subprocess.DEVNULL, check=True)
        except subprocess.TimeoutExpired:
            return False
        finally:
            for port in ports:
                port.drain()
    return True


def has_rebooted(scratch: Path) -> bool:
    console = (scratch / "console").read_text(errors="replace")
    return REBOOT in console and not KERNEL_FAULT.search(console)


def tripped_over_patching(scratch: Path) -> bool:
    """QEMU 7.2 can run a stale breakpoint. With no module loaded, nothing of ours had run yet."""
    console = (scratch / "console").read_text(errors="replace")
    return "int3: " in console and bool(re.search(r"Modules linked in:\s*$", console, re.MULTILINE))


def check_possible(image: kernel.Image, options: Options) -> None:
    needs_modules = options.systemd or options.debian or options.out or options.interactive
    if needs_modules and not image.series.has_modules:
        raise cache.Unavailable(f"Debian lists no modules for {image.series.name}: give a command "
                                "or a script, and leave out --systemd, --debian and --out")


def run(image: kernel.Image, system: System, options: Options) -> int:
    with tempfile.TemporaryDirectory(prefix="cgfence-guest-") as name:
        scratch = Path(name)
        (options.out or scratch / "out").mkdir(parents=True, exist_ok=True)
        (scratch / "spare").mkdir()
        os.umask(0o022)
        # A root that the guest cannot write must have the checkout's mount point already.
        if system.folder != Path("/"):
            (system.folder / CHECKOUT.relative_to("/")).mkdir(parents=True, exist_ok=True)
        write_share(scratch / "share", system, options)
        write_initramfs(image, system, scratch, options)
        write_disk(scratch / "home")
        if options.systemd:
            write_disk(scratch / "root")
        with slots.slot():
            started = time.monotonic()
            arguments = qemu_arguments(image, system, scratch, options)
            finished = boot(arguments, scratch, options, image.series.has_modules)
            if finished and image.series.has_modules and tripped_over_patching(scratch):
                print("guest: the kernel crashed while it booted; trying again", file=sys.stderr)
                finished = boot(arguments, scratch, options, image.series.has_modules)
            while finished and options.systemd and has_rebooted(scratch):
                finished = boot(arguments, scratch, options, image.series.has_modules)
        status = (scratch / "status").read_text().strip()
        console = (scratch / "console").read_text(errors="replace")
    if finished and status and not KERNEL_FAULT.search(console):
        return int(status)
    fate = "timed out" if not finished else "had a kernel fault" if status else "died"
    print(f"guest: {fate} after {time.monotonic() - started:.0f} s. Its console:",
          *console.splitlines()[-120:], sep="\n", file=sys.stderr)
    return DIED if finished else TIMED_OUT
