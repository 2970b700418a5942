"""Each toolchain's preset with a real build, from a fresh home. `make test-presets` runs these.

A dependency is fetched outside and its source removed, so that the build needs the shared cache.
"""

import json
import os
import shutil

import pytest

from harness.network import LISTED
from harness.packages import (COMMIT, PACKAGES, make_maven_project, make_wheel, make_zip, outside,
                              unchanged)
from harness.system import as_root, cgfence, make_file, make_folder, run, spawn, wait_until


@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_node(tool, build, registry, workspace, home):
    make_file(workspace / "package.json", '{"dependencies": {"answer": "1.0.0"}}')
    make_file(home / ".npmrc", "//npm.example/:_authToken=secret\n")
    outside(f"{tool} install --silent", workspace, registry.settings)
    shutil.rmtree(workspace / "node_modules")
    registry.stop()
    with unchanged(home / (".npm" if tool == "npm" else ".local/share/pnpm/store")):
        assert build("node", f"""{tool} install --silent --offline
                                 node -p 'require("answer")'
                                 rm -r node_modules""", env=registry.settings) == "42\n"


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


def test_pip(build, workspace):
    make_wheel(workspace)
    make_file(workspace.parent / ".config/pip/pip.conf",
              "[global]\nindex-url = https://me:secret@a.example\n")
    assert build("python", """python3 -m venv --without-pip --system-site-packages .venv
                              . .venv/bin/activate
                              python -m pip -q install --no-index answer-*.whl
                              mkdir -p "$(python -m pip cache dir)/wheels"
                              python -c 'import answer; answer.main()'
                              rm -r .venv""") == "42\n"


def test_uv(build, registry, workspace, home):
    install = "uv venv -q --python /usr/bin/python3; uv pip install -q answer"
    outside(install, workspace, registry.settings)
    shutil.rmtree(workspace / ".venv")
    registry.stop()
    with unchanged(home / ".cache/uv"):
        assert build("python", f"{install} --offline; .venv/bin/answer",
                     env=registry.settings) == "42\n"


def test_rust(build, workspace, home):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    make_file(home / "answer/Cargo.toml", package.format("answer"))
    make_file(home / "answer/src/lib.rs", "pub const VALUE: u8 = 42;\n")
    outside(f"git init -q; git add .; {COMMIT}", home / "answer")
    make_file(workspace / "Cargo.toml", package.format("app")
              + f'[dependencies]\nanswer = {{git = "file://{home}/answer"}}\n')
    make_file(workspace / "src/main.rs", 'fn main() { println!("{}", answer::VALUE); }\n')
    outside("cargo fetch -q", workspace)
    shutil.rmtree(home / "answer")
    with unchanged(home / ".cargo"):
        assert build("rust", "cargo run -q --offline") == "42\n"


def test_go(build, workspace, home):
    module, versions = "example.org/answer", home / "proxy/example.org/answer/@v"
    make_file(versions / "v1.0.0.mod", f"module {module}\n")
    make_file(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
    make_zip(versions / "v1.0.0.zip", {f"{module}@v1.0.0/a.go": "package answer\nconst V = 42\n"})
    make_file(workspace / "go.mod", f"module app\ngo 1.19\nrequire {module} v1.0.0\n")
    make_file(workspace / "main.go",
              f'package main\nimport "{module}"\nfunc main() {{ println(answer.V) }}\n')
    outside("go mod tidy", workspace, {"GOPROXY": f"file://{home}/proxy", "GOSUMDB": "off"})
    with unchanged(home / "go"):
        assert build("go", "go build -o app . && ./app 2>&1", env={"GOPROXY": "off"}) == "42\n"


def test_java(build, workspace, home):
    make_maven_project(workspace, home / ".m2/repository")
    with unchanged(home / ".m2"):
        build("java", "mvn -q --offline validate")


def test_browser(shell, workspace, events):
    make_file(workspace / "page.html", "<script>document.write(6 * 7)</script>")
    assert "<body>42</body>" in shell("""chromium --headless --disable-gpu --dump-dom \
        --disable-background-networking --user-data-dir=profile file://$PWD/page.html""",
                                      "-p", "browser", timeout=280)
    events.wait_for(type="stop")
    assert [event["target"] for event in events.matching(type="denial")
            if event["target"].startswith("/") and not event.get("quiet")] == []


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
    run("git", "remote", "add", "origin", "code:origin", cwd=workspace, check=True)

    build("git-ssh", f"""git add README; {COMMIT}; git push -q origin main
                         ! cat {key}""", **with_agent)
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
