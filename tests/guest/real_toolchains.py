"""Each toolchain's preset with a real build, from a fresh home. `make test-presets` runs these.

Every build fetches a dependency from a folder, so that it needs the tool's cache.
"""

import io
import json
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness.network import LISTED
from harness.system import as_root, cgfence, make_file, make_folder, run, spawn, wait_until

COMMIT = "git -c user.name=A -c user.email=a@example.org commit -qm first"
PACKAGES = Path(__file__).parents[2] / "build/packages"


@pytest.fixture
def build(shell, events):
    """build(preset, script) must succeed, with no denial that the user would be shown."""
    def start(preset, script, *flags, **options):
        output = shell(script, "--name", preset, "-p", preset, *flags, timeout=280, **options)
        events.wait_for(type="stop", sandbox=preset)
        assert [event["message"] for event in events.matching(type="denial", sandbox=preset)
                if not event.get("quiet")] == []
        return output
    return start


def make_zip(path, files):
    with zipfile.ZipFile(make_file(path), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def test_node(build, workspace, home):
    with tarfile.open(make_file(workspace / "answer.tgz"), "w:gz") as archive:
        for name, text in {"package.json": b'{"name": "answer", "version": "1.0.0"}',
                           "index.js": b"module.exports = 42"}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    make_file(workspace / "package.json", "{}")
    make_file(home / ".npmrc", "_authToken=secret\n")
    assert build("node", """npm install -s --offline --no-audit --no-update-notifier ./answer.tgz
                            node -p 'require("answer")'""") == "42\n"
    assert any((home / ".npm/_cacache/content-v2").iterdir())


@pytest.mark.parametrize("version, prepare", [(8, "husky install"), (9, "husky")])
def test_husky(version, prepare, build, workspace):
    make_file(workspace / "husky.tgz").write_bytes((PACKAGES / f"husky-{version}.tgz").read_bytes())
    make_file(workspace / "package.json", json.dumps({
        "scripts": {"prepare": prepare}, "devDependencies": {"husky": "file:husky.tgz"}}))
    start = '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n' if version == 8 else ""
    make_file(workspace / ".husky/pre-commit", start + "echo checked\n").chmod(0o755)
    install = "npm install -s --offline --no-audit --no-update-notifier >&2"
    run("sh", "-ec", install, cwd=workspace, check=True, timeout=280)
    assert build("node", f"{install} && {COMMIT} --allow-empty 2>&1") == "checked\n"


def test_python(build, workspace, home):
    make_zip(workspace / "answer-1-py3-none-any.whl", {
        "answer.py": "VALUE = 42\n",
        "answer-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1\n",
        "answer-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "answer-1.dist-info/RECORD": ""})
    make_file(home / ".config/pip/pip.conf", "[global]\nindex-url = https://me:secret@a.example\n")
    assert build("python", """python3 -m venv --without-pip --system-site-packages .venv
                              . .venv/bin/activate
                              python -m pip -q install --no-index answer-*.whl
                              mkdir -p "$(python -m pip cache dir)/wheels"
                              python -c 'import answer; print(answer.VALUE)'""") == "42\n"
    assert (home / ".cache/pip/wheels").is_dir()


def test_rust(build, workspace, home):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    make_file(home / "answer/Cargo.toml", package.format("answer"))
    make_file(home / "answer/src/lib.rs", "pub const VALUE: u8 = 42;\n")
    run("sh", "-ec", f"git init -q; git add .; {COMMIT}", cwd=home / "answer", check=True)
    make_file(workspace / "Cargo.toml", package.format("app")
              + f'[dependencies]\nanswer = {{git = "file://{home}/answer"}}\n')
    make_file(workspace / "src/main.rs", 'fn main() { println!("{}", answer::VALUE); }\n')
    assert build("rust", "cargo run -q", "--read", home / "answer") == "42\n"
    assert any((home / ".cargo/git/checkouts").iterdir())


def test_go(build, workspace, home):
    module, versions = "example.org/answer", workspace / "proxy/example.org/answer/@v"
    make_file(versions / "v1.0.0.mod", f"module {module}\n")
    make_file(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
    make_zip(versions / "v1.0.0.zip", {f"{module}@v1.0.0/a.go": "package answer\nconst V = 42\n"})
    make_file(workspace / "go.mod", f"module app\ngo 1.19\nrequire {module} v1.0.0\n")
    make_file(workspace / "main.go",
              f'package main\nimport "{module}"\nfunc main() {{ println(answer.V) }}\n')
    settings = {"GOPROXY": f"file://{workspace}/proxy", "GOSUMDB": "off", "GOFLAGS": "-mod=mod"}
    assert build("go", "go build -o app . && ./app 2>&1", env=settings) == "42\n"
    assert (home / "go/pkg/mod" / f"{module}@v1.0.0").is_dir()


def serve(cleanup, *command, **options):
    process = spawn(*command, **options)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)


def test_git_ssh(build, cleanup, home, workspace):
    key, host_key, agent = home / ".ssh/id_ed25519", home / "host_key", home / "agent"
    key.unlink()
    for path in (key, host_key):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path, check=True)
    public = (home / "host_key.pub").read_text()
    make_file(home / ".ssh/known_hosts", f"[{LISTED}]:2222 {public}")
    make_file(home / ".ssh/config", f"Host code\nHostName {LISTED}\nPort 2222\n")
    make_folder("/run/sshd", "root")
    as_root("usermod", "-p", "*", "dev")
    serve(cleanup, "ip", "netns", "exec", "remote", "/usr/sbin/sshd", "-D", "-f", os.devnull,
          "-p", 2222, "-h", host_key, "-o", f"AuthorizedKeysFile={key}.pub",
          "-o", "PidFile=/run/sshd/pid", user="root")
    serve(cleanup, "ssh-agent", "-D", "-a", agent)
    wait_until(lambda: agent.exists() and os.path.exists("/run/sshd/pid"), "sshd and the agent")
    with_agent = {"env": {"SSH_AUTH_SOCK": str(agent)}}
    run("ssh-add", key, check=True, **with_agent)
    run("git", "init", "-q", "--bare", "origin", check=True)

    build("git-ssh", f"""git add README; {COMMIT}; git push -q code:origin main
                         ! cat {key}""", "--host", f"{LISTED}:2222", **with_agent)
    assert (home / "origin/refs/heads/main").exists()


def test_init_asks_the_real_tools(workspace, home):
    for name in ("package.json", "requirements.txt", "go.mod"):
        make_file(workspace / name, "")
    make_file(home / ".config/pip/pip.conf", "[global]\nindex-url = https://me:word@pip.example/\n")
    cgfence("init", cwd=workspace, check=True, timeout=200,
            env={"npm_config_registry": "https://npm.example/", "GOPROXY": "https://go.example"})
    trusted = cgfence("trust", cwd=workspace, check=True).stdout
    assert all(f"allow      {tool}.example\n" in trusted for tool in ("npm", "pip", "go"))
    assert "me:word" not in (workspace / ".cgfence.yaml").read_text()
