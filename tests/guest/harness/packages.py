"""The package `answer`, for real package managers."""

import base64
import hashlib
import io
import json
import os
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .system import make_file, run

COMMIT = "git -c user.name=A -c user.email=a@example.org commit -qm first"
PACKAGES = Path(__file__).parents[3] / "build/packages"
WHEEL = "answer-1-py3-none-any.whl"


def outside(script, folder, env=None):
    run("sh", "-ec", script, cwd=folder, env=env, check=True, timeout=280)


@contextmanager
def unchanged(folder):
    def content():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = content()
    yield
    assert before and content() == before


def make_zip(path, files):
    with zipfile.ZipFile(make_file(path), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def make_wheel(folder):
    files = {
        "answer/__init__.py": "def main(): print(42)\n", "answer/.env": "",
        "answer/.agents/skills/SKILL.md": "",
        "answer-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1\n",
        "answer-1.dist-info/entry_points.txt": "[console_scripts]\nanswer = answer:main\n",
        "answer-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"}
    record = "answer-1.dist-info/RECORD"
    make_zip(folder / WHEEL, files | {record: "".join(f"{name},,\n" for name in [*files, record])})


def make_maven_project(workspace, repository):
    """Maven needs no plugin to fetch a parent."""
    name = "<groupId>test</groupId><artifactId>answer</artifactId><version>1</version>"
    start = "<project><modelVersion>4.0.0</modelVersion>"
    make_file(repository / "test/answer/1/answer-1.pom",
              f"{start}{name}<packaging>pom</packaging></project>")
    make_file(workspace / "pom.xml", f"""{start}<parent>{name}<relativePath/></parent>
        <artifactId>app</artifactId><repositories><repository><id>central</id>
        <url>file://{workspace}/repository</url></repository></repositories></project>""")


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Registry:
    def __init__(self, home):
        folder = home / "registry"
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.address = f"127.0.0.1:{self.server.server_port}"
        url = f"http://{self.address}"
        make_wheel(folder / "simple/answer")
        manifest = {"name": "answer", "version": "1.0.0", "bin": {"answer": "cli.js"}}
        tarball = make_file(folder / "answer.tgz")
        with tarfile.open(tarball, "w:gz") as archive:
            for name, text in {"package.json": json.dumps(manifest), ".env": "",
                               ".agents/skills/SKILL.md": "", "index.js": "module.exports = 42",
                               "cli.js": "#!/usr/bin/env node\nconsole.log(42)"}.items():
                member = tarfile.TarInfo(f"package/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
        manifest["dist"] = {"tarball": f"{url}/answer.tgz", "integrity": f"sha512-{digest}"}
        make_file(folder / "answer", json.dumps(
            {"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}))
        self.settings = {
            "PATH": f"{PACKAGES}/node/node_modules/.bin:{PACKAGES}/uv/bin:{os.environ['PATH']}",
            "npm_config_registry": url, "npm_config_audit": "false",
            "npm_config_update_notifier": "false", "UV_DEFAULT_INDEX": f"{url}/simple"}
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
