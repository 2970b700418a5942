"""The user's keys and .env, from inside real sandboxes. tests/signer/ has the details."""

import os
import shutil
from pathlib import Path

import pytest

from harness.names import name_server, server
from harness.network import LISTED, UNLISTED
from harness.sandbox import make_policy
from harness.system import as_root, cgfence, make_file, make_folder, run, spawn, wait_until

PUSH = "git push -q origin HEAD:refs/heads/"


def make_key(path):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path, check=True)
    return Path(f"{path}.pub").read_text()


@pytest.fixture
def login(home, workspace, cleanup):
    """The environment of a user whose agent holds ~/.ssh/id_ed25519."""
    key, variables = home / ".ssh/id_ed25519", {"SSH_AUTH_SOCK": str(home / "agent")}
    key.unlink()
    make_key(key)
    agent = cleanup.enter_context(spawn("ssh-agent", "-D", "-a", home / "agent"))
    cleanup.callback(agent.kill)
    wait_until((home / "agent").exists, "the agent")
    run("ssh-add", key, check=True, env=variables)
    make_file(home / ".gitconfig", "[user]\nname = T\nemail = t@example.test\n")
    return variables


@pytest.fixture
def hosts(login, home, workspace, cleanup):
    """The remote `code`, on a web port, and another host that takes the same key."""
    make_folder("/run/sshd", "root")
    as_root("usermod", "-p", "*", "dev")
    cleanup.enter_context(name_server({"code.test": [LISTED], "prod.test": [UNLISTED]}))
    known = ""
    for name, place in (("code-key", (LISTED, 443)), ("prod.test", (UNLISTED, 22))):
        known += f"{name} {make_key(home / name)}"
        cleanup.enter_context(server(
            place, "/usr/sbin/sshd", "-D", "-f", os.devnull, "-h", home / name, "-oPidFile=none",
            f"-oListenAddress={place[0]}:{place[1]}", "-oKexAlgorithms=curve25519-sha256",
            f"-oAuthorizedKeysFile={home}/.ssh/id_ed25519.pub"))
    run("ssh-keygen", "-Hf", make_file(home / ".ssh/known_hosts", known), check=True)
    make_file(home / ".ssh/config",
              "Host code\nHostName code.test\nPort 443\nHostKeyAlias code-key\n")
    run("sh", "-ec", "git init -q --bare ~/origin; git remote add origin code:origin;"
        "git commit -qm first --allow-empty", cwd=workspace, check=True)


def test_git_ssh_logs_in_to_the_users_remotes_alone(hosts, login, shell, home, workspace, events):
    output = shell(f"""{PUSH}main; git remote add prod prod.test:origin
        for refused in 'ssh prod.test true' 'cat {home}/.ssh/id_ed25519' 'ssh-add -D' \\
                'env SSH_AUTH_SOCK={home}/agent ssh-add -l'; do
            $refused && echo "$refused"
        done; cgfence show""", "--name", "first", "-p", "git-ssh", "--host", "prod.test:22",
                   env=login)
    assert output.startswith("Sandbox") and "SSH logins    dev@code.test:443\n" in output
    assert (home / "origin/refs/heads/main").exists()
    use = events.wait_for(type="sign", sandbox="first")
    assert (use["use"], use["target"], use["comm"]) == ("ssh.login", "dev@code.test:443", "ssh")
    denial = events.wait_for(type="denial", op="sign", target="dev@prod.test")
    assert (denial["rule"], denial["exe"]) == ("default", "/usr/bin/ssh")
    events.wait_for(type="denial", op="sign", target="remove all keys", rule="built in")

    later = cgfence("run", "-p", "git-ssh", "--", "true", cwd=workspace, env=login, check=True)
    assert "the remote prod is left out: a sandbox added it" in later.stderr
    assert "reach code.test:443. With your keys it can log in to dev@code.test:443." in later.stderr
    shell("ssh prod.test true", "-p", "git-ssh", "--host", "prod.test:22", "--socket",
          home / "agent", env=login)
    web = cgfence("run", "-p", "ssh-client", "--host", "code.test", "--socket", home / "agent",
                  "--", "ssh", "code", "true", cwd=workspace, env=login)
    assert web.returncode == 255 and "speaking SSH on a web port to code.test:443" in web.stderr


@pytest.mark.slow
def test_settings_in_the_workspace_run_nothing_and_rename_no_host(hosts, login, home, workspace):
    settings = f"""Match exec "touch {home}/ran"\nHost code.test code\nHostKeyAlias prod.test\n"""
    make_file(workspace / "ssh-config", settings)
    make_file(home / ".ssh/config", f"Include {workspace}/ssh-config\n")
    policy = make_policy({"extends": ["git-ssh"], "ssh": {"login": ["code.test"]}})

    def log_in():
        return cgfence("run", "-p", policy, "--host", "prod.test:22", "--", "ssh", "-F", os.devnull,
                       "prod.test", "true", cwd=workspace, env=login)

    refused = log_in()
    assert refused.returncode == 255 and "logging in to dev@prod.test" in refused.stderr
    assert "a sandbox could have changed ssh's settings" in refused.stderr
    make_file(home / ".ssh/config", settings)
    assert log_in().returncode == 0 and not (home / "ran").exists()


@pytest.mark.slow
def test_a_remote_brings_its_jump_host(hosts, login, shell, home, events):
    config = home / ".ssh/config"
    make_file(config, f"{config.read_text()}ProxyJump prod.test\n")
    assert "Can reach     prod.test:22 (private)\n" in shell(f"{PUSH}main; cgfence show", "-p",
                                                             "git-ssh", env=login)
    assert [each["target"] for each in events.matching(type="sign")] == ["dev@prod.test",
                                                                         "dev@code.test:443"]


@pytest.mark.slow
def test_a_repository_that_a_sandbox_made_opens_nothing(hosts, login, shell, home):
    folder = make_folder(home / "fresh")
    shell(r"""/usr/bin/git init -q
              printf '[remote "origin"]\nurl = prod.test:origin\n' >>.git/config""", cwd=folder)
    later = cgfence("run", "-p", "git-ssh", "--", "git", "ls-remote", cwd=folder, env=login)
    assert later.returncode != 0 and "a sandbox could have made this repository" in later.stderr
    shell("git ls-remote", "-p", "git-ssh", "--host", "prod.test:22", cwd=folder, env=login)


def test_parents_reloads_and_ceilings_bound_it(login, home, workspace, admin, events, cleanup):
    def policy(*namespaces):
        return {"extends": ["ssh-client"], "ssh": {"sign": namespaces}}

    outer = make_policy(policy("a", "b"))
    inner = make_policy(policy("b", "c"), workspace / "in.yaml")
    make_file(workspace / "try", """for name in a b c; do
        echo | ssh-keygen -Y sign -n $name -f ~/.ssh/id_ed25519.pub >/dev/null 2>&1 && printf $name
        done; echo""")
    box = cleanup.enter_context(spawn(
        "cgfence", "run", "--name", "outer", "-p", outer, "--", "sh", "-c",
        f"cgfence run --name inner -p {inner} -- sh try; while read _; do sh try; done",
        cwd=workspace, env=login, stdin=-1, stdout=-1, text=True, bufsize=1))

    def signed():
        box.stdin.write("\n")
        return box.stdout.readline()

    assert box.stdout.readline() == "b\n"
    events.wait_for(type="denial", op="sign", sandbox="inner", target="a")
    events.wait_for(type="denial", op="sign", sandbox="outer", target="c")
    make_policy(policy("a", "c"), outer)
    cgfence("reload", "outer", check=True)
    assert signed() == "ac\n"
    admin.ceiling({"ssh": {"sign": ["b", "c"]}})
    assert signed() == "c\n"
    events.wait_for(type="denial", op="sign", target="a", rule="ceiling: ssh.sign")
    box.stdin.close()
    box.wait()
    wait_until(lambda: run("pgrep", "-r", "S,R", "cgfence-signer").returncode, "the signer to end")


def test_git_sign(login, shell, home, workspace, cleanup, events):
    cleanup.callback(run, "gpgconf", "--kill", "gpg-agent")
    run("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "T <t@example.test>", "ed25519",
        check=True)
    make_file(home / ".ssh/allowed_signers",
              f"t@example.test {(home / '.ssh/id_ed25519.pub').read_text()}")
    run("git", "config", "--global", "gpg.ssh.allowedSignersFile", "~/.ssh/allowed_signers")
    run("git", "config", "--global", "gpg.program", shutil.which("gpg"))
    assert shell("""git commit -qS --allow-empty -m gpg
        git -c gpg.format=ssh commit -qS$HOME/.ssh/id_ed25519 --allow-empty -m ssh
        cgfence run -q -p git-sign -- git commit -qS --allow-empty -m nested
        git log --format=%G?; ls ~/.gnupg/private-keys-v1.d || echo hidden""",
                 "--name", "signs", "-p", "git-sign", env=login).split() == [*"GGG", "hidden"]
    assert run("git", "log", "--format=%G?", cwd=workspace).stdout.split() == [*"GGG"]
    assert [(each["use"], each["target"]) for each in events.matching(type="sign")] == [
        ("gpg.sign", "commit"), ("ssh.sign", "git"), ("gpg.sign", "commit")]
    assert [each["message"] for each in events.matching(type="denial", sandbox="signs")
            if not each.get("quiet") and ".gnupg" not in each["target"]] == []


@pytest.mark.parametrize("flags", [[], ["--copy"]], ids=["live", "copy"])
def test_env_from(shell, workspace, flags):
    make_file(workspace / ".env", 'export MODE="a b"\r\nDB_PASSWORD=hunter2\r\n'
              "API_TOKEN=the-real-value\r\nHEADER=Bearer ${API_TOKEN}\r\n")
    policy = make_policy({"env": {"from": [".env"]},
                          "secrets": [{"env": "API_TOKEN", "hosts": ["api.test"]}]})
    output = shell("cat .env || env", "-p", policy, *flags)
    variables = dict(line.partition("=")[::2] for line in output.splitlines())
    assert variables["MODE"] == "a b" and variables["API_TOKEN"].startswith("cgfence_")
    assert variables["HEADER"] == f"Bearer {variables['API_TOKEN']}"
    assert "hunter2" not in output and "the-real-value" not in output
