"""Accounts from SSSD and from systemd's userdb. `make test-accounts` runs these, under systemd."""

import json
import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness.system import UIDS, as_root, cgfence, make_file, make_folder, run, spawn, wait_until

HASH = "$6$salt$notarealhash"
USERDB = Path("/run/systemd/userdb")
OWN_SOCKET = USERDB / "io.cgfence.Accounts"
SLOW = 200
SSSD_SETTINGS = """\
[sssd]
services = nss
domains = example
[nss]
memcache_timeout = 0
[domain/example]
id_provider = proxy
proxy_lib_name = extrausers
auth_provider = none
"""
ASK = """\
import socket, sys
with socket.socket(socket.AF_UNIX) as client:
    client.connect(sys.argv[1])
    client.sendall(sys.argv[2].encode() + b"\\0")
    print(client.recv(65536).decode().rstrip("\\0"))
"""


def add_to_userdb(kind, name, number, record):
    secret = {"privileged": {"hashedPassword": [HASH]}}
    for suffix, content in ("", record), ("-privileged", secret):
        path = make_file(f"/etc/userdb/{name}.{kind}{suffix}", json.dumps(content), "root",
                         0o600 if suffix else 0o644)
        path.with_name(f"{number}.{kind}{suffix}").symlink_to(path.name)


@pytest.fixture(scope="session", autouse=True)
def sources():
    """sam comes from SSSD, and uma from a drop-in that systemd-userdbd serves too."""
    as_root("tar", "--keep-directory-symlink", "-xf", "/usr/local/src/unpacked.tar", "-C", "/",
            timeout=SLOW)
    Path("/etc/nsswitch.conf").write_text("passwd: files sss systemd\ngroup: files sss systemd\n")
    make_file("/var/lib/extrausers/passwd", "sam:x:5001:5001:Sam:/home/sam:/bin/sh\n", "root")
    make_file("/var/lib/extrausers/group", "sam:x:5001:\nstaffers:x:5100:sam\n", "root")
    make_file("/etc/sssd/sssd.conf", SSSD_SETTINGS, "root", 0o600)
    for folder in "db", "mc", "pipes/private", "pubconf":
        make_folder(f"/var/lib/sss/{folder}", "root")
    make_folder("/var/log/sssd", "root")
    add_to_userdb("user", "uma", 6001, {"userName": "uma", "uid": 6001, "gid": 6001,
                                        "realName": "Uma", "homeDirectory": "/home/uma"})
    add_to_userdb("group", "uma", 6001, {"groupName": "uma", "gid": 6001})
    add_to_userdb("group", "crew", 6100, {"groupName": "crew", "gid": 6100})
    make_file("/etc/userdb/uma:crew.membership", "{}", "root")
    UIDS.update(sam=5001, uma=6001)
    as_root("systemctl", "daemon-reload", timeout=SLOW)
    as_root("systemctl", "start", "systemd-userdbd.socket", timeout=SLOW)
    sssd = spawn("sssd", "--interactive", "--logger=files", user="root")
    wait_until(lambda: Path("/var/lib/sss/pipes/nss").exists(), "sssd", SLOW)
    yield
    sssd.terminate()


def confined(user, script, *flags):
    project = make_folder(f"/home/{user}/project", user)
    return cgfence("run", *flags, "--", "sh", "-ec", script, user=user, cwd=project,
                   env={"HOME": ""}, timeout=SLOW)


def call(method, **parameters):
    return json.dumps({"method": f"io.systemd.UserDatabase.{method}", "parameters": parameters})


@pytest.mark.parametrize("user, name, group", [("sam", "Sam", "staffers"), ("uma", "Uma", "crew")])
def test_everyday_tools_know_the_user(admin, user, name, group):
    # The daemon has to find the user's home for this.
    admin.ceiling({"files": {"hide": ["~/private"]}})
    # SSSD's proxy provider knows of a membership only once it has seen the group.
    lookups = f"getent group {group}; id {user}"
    result = confined(user, f"""whoami; ssh -G host 2>/dev/null | grep '^user '
        export GIT_CONFIG_NOSYSTEM=1 EMAIL=a@example.org
        git init -q $TMPDIR/r; cd $TMPDIR/r; git commit -qm one --allow-empty; git log --format=%an
        {lookups}""")
    outside = run("sh", "-ec", lookups, user=user, check=True).stdout
    assert outside.endswith(f"({group})\n")
    assert result.stdout == f"{user}\nuser {user}\n{name}\n{outside}", result.stderr
    assert not re.search("userdb|sss", result.stderr)


def test_an_account_that_only_a_socket_knows_resolves(cleanup):
    """As with systemd-homed, there is no file to read."""
    as_root("systemd-run", "--unit=passing", "--property=DynamicUser=yes", "--service-type=exec",
            "sleep", "600", timeout=SLOW)
    cleanup.callback(as_root, "systemctl", "stop", "passing")
    outside = as_root("getent", "passwd", "passing")
    UIDS["passing"] = int(outside.split(":")[2])
    project = make_folder("/run/passing/project", "passing")
    result = cgfence("run", "--", "sh", "-c", "whoami; id -gn; getent passwd passing",
                     user="passing", cwd=project, env={"HOME": str(project.parent)})
    assert result.stdout == f"passing\npassing\n{outside}", result.stderr
    assert "userdb" not in result.stderr


def test_the_password_hash_stays_out():
    make_file("/home/uma/project/ask.py", ASK, "uma")
    multiplexer = USERDB / "io.systemd.Multiplexer"
    question = call("GetUserRecord", userName="uma", service=multiplexer.name)
    assert HASH in run("python3", "-c", ASK, multiplexer, question, user="uma", check=True).stdout
    others = [path for path in [*USERDB.iterdir(), *Path("/var/lib/sss/pipes").glob("**/*")]
              if path.is_socket() and path != OWN_SOCKET and path.name != "nss"]
    assert multiplexer in others and USERDB / "io.systemd.DynamicUser" in others
    script = "".join(f"! socat -u /dev/null UNIX-CONNECT:{path} 2>/dev/null || echo {path}\n"
                     for path in others)
    result = confined("uma", f"{script}python3 ask.py {OWN_SOCKET} '{question}'")
    assert json.loads(result.stdout)["parameters"]["record"]["uid"] == 6001
    assert HASH not in result.stdout
    as_admin = confined("root", "cd /etc; cat userdb/uma.user userdb/*-privileged sssd/sssd.conf")
    assert "Uma" in as_admin.stdout and HASH not in as_admin.stdout
    assert "proxy" not in as_admin.stdout


def test_outsiders_get_nothing_from_it_and_never_wait(daemon, events):
    question = call("GetUserRecord", userName="uma")
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(str(OWN_SOCKET))
        assert b"NoRecordFound" in silent.recv(4096)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        started = time.monotonic()
        assert run("getent", "passwd", "nosuch").returncode == 2
        assert "6100(crew)" in as_root("id", "uma") and time.monotonic() - started < 20
    finally:
        daemon.process.send_signal(signal.SIGCONT)

    def helper():
        return [pid for pid in as_root("pgrep", "-P", daemon.process.pid, "-l").splitlines()
                if "cgfence-account" in pid]

    os.kill(int(helper()[0].split()[0]), signal.SIGKILL)
    events.wait_for(type="health", healthy=False)
    assert run("getent", "passwd", "nosuch").returncode == 2
    wait_until(helper, "the helper to be back")
    make_file("/home/uma/project/ask.py", ASK, "uma")
    wait_until(lambda: "Uma" in confined("uma", f"python3 ask.py {OWN_SOCKET} '{question}'").stdout,
               "an answer")
