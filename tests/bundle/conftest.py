"""Fixtures for the daemon's errands and for `check`, with nginx on loopback and minisign."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.fleet import Publisher

PROGRAMS = Path(os.environ["PROGRAMS"])
# Having given up root, a program cannot be traced, as the leak checker would have it.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture
def folder():
    """Everyone may read it, since the errands give up root."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def publisher(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    made = Publisher(folder, port)
    with made.serving():
        yield made


@pytest.fixture
def job():
    """job(program, **input) returns the answer."""
    def start(program, **members):
        return json.loads(subprocess.run([PROGRAMS / program], input=json.dumps(members), text=True,
                                         env=ENVIRONMENT, stdout=subprocess.PIPE, check=True,
                                         timeout=60).stdout)
    return start


@pytest.fixture
def check(folder):
    """check(flag, text) returns what `cgfence check --json` says of a file with that text."""
    def start(flag, text):
        (folder / "file.yaml").write_text(text)
        done = subprocess.run([PROGRAMS / "cgfence", "check", "--json", flag, "file.yaml"],
                              cwd=folder, stdout=subprocess.PIPE)
        answer = json.loads(done.stdout)
        assert done.returncode == (0 if answer["valid"] else 1)
        return answer
    return start
