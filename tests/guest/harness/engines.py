"""Debian's container engines, for dev to use, with an image made of busybox."""

import io
import json
import os
import socket
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

from .system import as_root, make_file, run, spawn, wait_until

STORE = Path("/home/engines")
IMAGE = "docker.io/library/box:latest"
# Registry mocks speak plain HTTP.
REGISTRIES = ["registry.test:5000"]
START_TIME = 240


def answers(path):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


@contextmanager
def service(path, *command, **options):
    with open(f"/var/log/{command[0]}.log", "ab") as log:
        process = spawn(*command, stdout=log, stderr=subprocess.STDOUT,
                        **{"user": "root"} | options)
    try:
        wait_until(lambda: answers(path), command[0], START_TIME)
        yield
    finally:
        process.terminate()
        process.wait(START_TIME)


def root_filesystem():
    """With a user `app`, and the folders that ordinary images have."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        def add(name, kind=tarfile.REGTYPE, mode=0o755, text="", link=""):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode, entry.linkname, entry.size = kind, mode, link, len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))

        for folder in "bin", "etc", "root", "var", "usr", "usr/bin":
            add(folder, tarfile.DIRTYPE)
        add("tmp", tarfile.DIRTYPE, 0o1777)
        tar.add("/bin/busybox", "bin/busybox")
        for applet in set(as_root("busybox", "--list").split()) - {"busybox"}:
            add(f"bin/{applet}", tarfile.SYMTYPE, link="busybox")
        add("etc/passwd", mode=0o644, text="root:x:0:0::/root:/bin/sh\napp:x:70:70::/:/bin/sh\n")
        add("etc/group", mode=0o644, text="root:x:0:\napp:x:70:\n")
    return archive.getvalue()


class Engine:
    """`variables` lead dev's programs to it. outside() is the docker command, unconfined."""

    def __init__(self, path):
        self.variables = {"DOCKER_HOST": f"unix://{path}"}
        os.chown(path, 1000, 1000)
        subprocess.run(["/usr/bin/docker", "import", "-c", 'CMD ["/bin/sh"]', "-", IMAGE],
                       check=True, input=root_filesystem(), env=os.environ | self.variables)

    def outside(self, *words):
        return as_root("/usr/bin/docker", *words, env=self.variables, timeout=START_TIME).strip()


def load_modules():
    as_root("modprobe", "-a", "bridge", "br_netfilter", "veth", "overlay", "nf_nat", "tun")
    STORE.mkdir(exist_ok=True)


def start_docker(stack):
    load_modules()
    settings = make_file(STORE / "containerd.toml", user="root", text=(
        f'version = 2\nroot = "{STORE}/containerd"\n'
        'disabled_plugins = ["io.containerd.grpc.v1.cri"]\n'))
    containerd, path = "/run/containerd/containerd.sock", "/run/docker.sock"
    stack.enter_context(service(containerd, "containerd", "--config", settings))
    make_file(STORE / "daemon.json", json.dumps({"insecure-registries": REGISTRIES}), user="root")
    stack.enter_context(service(path, "dockerd", "--containerd", containerd, "--data-root",
                                STORE / "docker", "--config-file", STORE / "daemon.json"))
    return Engine(path)


def prepare_podman(stack):
    load_modules()
    # Podman asks dpkg about each of its helpers, which takes minutes over 9p.
    as_root("mount", "-t", "tmpfs", "none", "/var/lib/dpkg")
    stack.callback(as_root, "umount", "-l", "/var/lib/dpkg")
    make_file(Path("/etc/containers/registries.conf.d/mock.conf"), user="root", text="".join(
        f'[[registry]]\nlocation = "{name}"\ninsecure = true\n' for name in REGISTRIES))
    make_file(Path("/etc/containers/storage.conf"), user="root", text=(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{STORE}/podman"\n'
        f'runroot = "/run/containers"\nrootless_storage_path = "{STORE}/rootless"\n'))
    make_file(Path("/etc/containers/containers.conf"), user="root", text=(
        '[containers]\nlog_driver = "k8s-file"\n[engine]\nevents_logger = "file"\n'
        '[network]\nnetwork_backend = "netavark"\n'))


def start_podman(stack):
    prepare_podman(stack)
    path = "/run/podman.sock"
    stack.enter_context(service(path, "podman", "system", "service", "--time=0", f"unix://{path}"))
    return Engine(path)


def start_rootless(stack):
    """Podman as most people have it: a socket of the user's own systemd."""
    prepare_podman(stack)
    for name in "subuid", "subgid":
        make_file(Path("/etc") / name, "dev:100000:65536\n", user="root")
    as_root("install", "-d", "-o", "dev", "-g", "dev", STORE / "rootless")
    # Each test removes the home folder.
    make_file(Path("/etc/systemd/user/podman.service.d/folder.conf"),
              "[Service]\nWorkingDirectory=/\n", user="root")
    as_root("chmod", "666", "/dev/net/tun")
    as_root("systemctl", "start", "user@1000.service", timeout=START_TIME)
    stack.callback(as_root, "systemctl", "stop", "user@1000.service", timeout=START_TIME)
    run("systemctl", "--user", "start", "podman.socket", check=True,
        env={"XDG_RUNTIME_DIR": "/run/user/1000"})
    return Engine("/run/user/1000/podman/podman.sock")


def available():
    return ["docker", "podman"] + ["rootless"] * Path("/run/systemd/system").exists()
