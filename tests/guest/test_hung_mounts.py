"""A mount that does not answer costs a time-out that names it, and never holds up the daemon."""

import ctypes
import os
import signal
import struct
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness.probe import OK
from harness.sandbox import make_policy
from harness.system import as_root, cgfence, make_folder, make_link, spawn, wait_until

FUSE_INIT = 26
MNT_FORCE_AND_DETACH = 3
libc = ctypes.CDLL(None)


class HungMount:
    """A FUSE server that answers nothing. Once it has read a request, no signal frees the asker."""

    def __init__(self, path, reads):
        self.path, self.taken = make_folder(path), 0
        as_root("modprobe", "fuse")
        self.device = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={self.device},rootmode=40000,user_id=0,group_id=0,allow_other"
        assert libc.mount(b"hung", bytes(path), b"fuse", 0, options.encode()) == 0
        if reads:
            threading.Thread(target=self.swallow, daemon=True).start()

    def swallow(self):
        with suppress(OSError):
            while request := os.read(self.device, 1 << 20):
                opcode, unique = struct.unpack_from("<4xIQ", request)
                if opcode == FUSE_INIT:
                    os.write(self.device, struct.pack("<IiQII56x", 80, 0, unique, 7, 31))
                else:
                    self.taken += 1

    def close(self):
        assert libc.umount2(bytes(self.path), MNT_FORCE_AND_DETACH) == 0
        os.close(self.device)


@pytest.fixture
def hang(cleanup):
    def start(path, reads=True):
        made = HungMount(Path(path), reads)
        cleanup.callback(made.close)
        return made
    return start


def start(*words, **options):
    return spawn("cgfence", *words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                 **options)


def assert_times_out(process, status, mount):
    output = process.communicate(timeout=90)[0]
    assert f"the mount {mount.path} (fuse) does not answer" in output, process.args
    assert process.returncode == status, process.args


def scratch_folders():
    """Also those of launchers that earlier tests killed."""
    return set(Path("/tmp").glob("cgfence-??????"))


def test_every_command_names_the_mount(hang, sandbox, cgroup, workspace, home):
    box, bystander = sandbox(policy={}), sandbox()
    scratch_before = scratch_folders()
    other, silent = hang("/run/hung mount"), hang("/run/silent", reads=False)
    policy = make_policy({"files": {"read": [other.path / "data"]}}, box.policy_file)
    link = make_link(home / "link", other.path)
    cases = [
        (125, other, "run", "-p", policy, "--", "true"),
        (125, silent, "run", "--read", silent.path / "data", "--", "true"),
        (125, other, "run", "--workspace", other.path / "project", "--", "true"),
        (2, other, "check", link / "policy.yaml"),
        (2, other, "explain", "read", other.path / "file"),
        (2, other, "allow", bystander.name, "--read", other.path / "file"),
        (1, other, "reload"),
    ]
    running = [(start(*words, cwd=workspace), status, mount) for status, mount, *words in cases]
    running += [
        (start("run", "--", "true", cwd=workspace, env={"HOME": f"{other.path}/dev"}), 125, other),
        (start("attach", cgroup.path, "--workspace", workspace, "-p", policy, user="root"), 2,
         other),
    ]
    cgfence("run", "--", "true", cwd=workspace, check=True)
    for case in running:
        assert_times_out(*case)
    assert box.read("README") == bystander.read("README") == OK
    assert scratch_folders() == scratch_before


def test_a_signal_ends_the_wait(hang, workspace):
    mount = hang("/run/hung")
    process = start("run", "--read", mount.path / "data", "--", "true", cwd=workspace)
    wait_until(lambda: mount.taken, "the lookup")
    process.terminate()
    assert process.communicate(timeout=8)[0] == "" and process.returncode == -signal.SIGTERM


@pytest.mark.slow
def test_a_slow_pipe_is_no_hung_mount(workspace):
    pipe = workspace / "policy.yaml"
    os.mkfifo(pipe)
    with open(pipe, "r+b", buffering=0) as writer:
        process = start("check", pipe, cwd=workspace)
        time.sleep(14)
        writer.write(b"version: 1\n")
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 0, output


@pytest.mark.slow
def test_the_daemon_goes_on(hang, admin, box, outsider, workspace, events):
    mount = hang("/run/hung")
    admin.settings({"require": [f"{mount.path}/agent", "false"]})
    assert f"the mount {mount.path} " in events.wait_for(type="health", healthy=False)["message"]
    assert outsider.execute("/bin/false") == "EACCES"
    refusal = admin.settings({"ca_file": f"{mount.path}/ca.pem"}, check=False)
    assert f"the mount {mount.path} " in refusal.stderr
    admin.settings(None)

    admin.ceiling({"files": {"deny": ["/run/other/secret"]}})
    other = hang("/run/other")
    reloading = start("reload", box.name, user="root")
    wait_until(lambda: other.taken, "the ceiling's lookup")
    cgfence("status", check=True, timeout=9)
    assert f"the mount {other.path} " in events.wait_for(
        timeout=40, type="health", sandbox=box.name)["message"]
    reloading.communicate(timeout=60)
    assert box.read("README") == OK
    admin.ceiling({"files": {"deny": ["/srv"]}})
    cgfence("run", "--", "true", cwd=workspace, check=True)
