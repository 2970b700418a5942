"""The signer between real clients and real agents. The tests play cgfenced's part."""

import getpass
import json
import os
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

PROGRAMS = Path(os.environ["PROGRAMS"])
PATIENCE = 60
USER = getpass.getuser()


def run(*command, check=False, env=None, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            env={"PATH": os.environ["PATH"]} | (env or {}), timeout=PATIENCE,
                            **{"input": ""} | options)
    assert not check or result.returncode == 0, result.stderr
    return result


def public(key):
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


def rule(use, name, port=None, user=None):
    return {"use": use, "name": name, "ports": [port or 1, port or 65535], "text": name,
            "origin": "policy.yaml:1:1", **({"user": user} if user else {})}


def login(name, **details):
    return rule("ssh.login", name, **details)


class Keys:
    """Made when first asked for, as keys.ed25519_a."""

    def __init__(self, folder):
        self.folder = folder

    def __getattr__(self, name):
        path, kind = self.folder / name, name.partition("_")[0]
        options = {"rsa": ["rsa", "-b", 2048], "ed25519": ["ed25519"]}.get(
            kind, ["ecdsa", "-b", kind.removeprefix("ecdsa")])
        if not path.exists():
            run("ssh-keygen", "-q", "-N", "", "-f", path, "-t", *options, check=True)
        return path


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    return Keys(tmp_path_factory.mktemp("keys"))


class Daemon(socketserver.StreamRequestHandler):
    def handle(self):
        request, signer = json.loads(self.rfile.readline()), self.server.signer
        reply = {"ok": True, "policy": signer.policy, "ceilings": signer.ceilings}
        if request["op"] in signer.failing:
            reply = {"ok": False, "code": "limit", "error": "no"}
        elif request["op"] == "sign":
            signer.reports.append(request["report"])
        self.wfile.write(json.dumps(reply).encode() + b"\n")


class Signer:
    def __init__(self, stack, home, keys):
        self.stack, self.home, self.keys = stack, home, keys
        self.path, self.agent = home / "signer", home / "agent"
        self.ceilings, self.reports, self.failing = [], [], set()
        self.known_hosts = home / ".ssh/known_hosts"
        self.known_hosts.parent.mkdir()
        self.users = {"SSH_AUTH_SOCK": str(self.agent), "HOME": str(home)}
        self.inside = {"SSH_AUTH_SOCK": str(self.path), "CGFENCE_SIGNER": str(self.path)}
        self.allow()
        self.start("ssh-agent", "-D", "-a", self.agent, stdout=subprocess.PIPE).stdout.readline()
        run("ssh-add", keys.ed25519_user, env=self.users, check=True)
        daemon = stack.enter_context(socketserver.UnixStreamServer(str(home / "daemon"), Daemon))
        daemon.signer = self
        threading.Thread(target=daemon.serve_forever, args=(0.01,)).start()
        stack.callback(daemon.shutdown)
        self.start_signer()

    def start(self, *command, **options):
        process = self.stack.enter_context(subprocess.Popen(command, **options))
        self.stack.callback(process.kill)
        return process

    def start_signer(self):
        plan = {"parent": os.getpid(), "sandbox": "box", "daemon": str(self.home / "daemon")}
        (self.home / "plan").write_text(json.dumps(plan))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.path))
            listener.listen()
            self.start("bash", "-c", f'exec "$0" <~/plan 2>~/errors 3<&{listener.fileno()}',
                       PROGRAMS / "cgfence-signer", pass_fds=[listener.fileno()], env=self.users)

    def rules(self, *signing, **members):
        return {"v": 1, "name": "test", "workspace": "/w", "home": str(self.home), "paths": [],
                "addresses": [], "listen": [], "hosts": [], "secrets": [], "signing": signing,
                **members}

    def allow(self, *signing, **members):
        self.policy = self.rules(*signing, **members)

    def outcomes(self):
        """Takes the reports so far: ("used", target), or the fault and what it was about."""
        reports, self.reports = self.reports, []
        return [(each["facts"]["fault"] + "?" * each["audited"], each["facts"]["name"])
                if "facts" in each else ("used", each["target"]) for each in reports]

    def sshd(self, key, *options):
        return " ".join(["/usr/sbin/sshd -f /dev/null -oStrictModes=no -oPidFile=none", f"-h {key}",
                         f"-oAuthorizedKeysFile={self.keys.ed25519_user}.pub", *options])

    def ssh(self, host, server, *options, command="true", env=None):
        """This client believes any server, as a sandbox's may."""
        return run("ssh", "-F", os.devnull, *options, "-oBatchMode=yes", "-oIdentityFile=none",
                   "-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={os.devnull}",
                   "-oKexAlgorithms=curve25519-sha256", f"-oProxyCommand={server} -i", host,
                   command, env=env or self.inside)

    def logs_in(self, *arguments, **options):
        result = self.ssh(*arguments, **options)
        assert result.returncode == 0 or any(
            words in result.stderr for words in ("Permission denied", "verification failed"))
        return result.returncode == 0


@pytest.fixture
def signer(keys):
    with ExitStack() as stack:
        # A socket's path has to be short.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="signer-")))
        yield Signer(stack, home, keys)
        assert (home / "errors").read_text() == ""
