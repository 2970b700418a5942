"""Fixtures for the tests that run, as root, in a guest of `tools/guest --systemd`."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness.daemon import EventLog
from harness.probe import Probe
from harness.sandbox import Sandbox, make_checkout
from harness.system import make_file, run

from machine import LOGIN, SLOW, UNIT, install, is_second_boot, shorten_package_records


def pytest_sessionstart(session):
    if not session.config.option.collectonly and not os.path.exists("/mnt/guest/session"):
        pytest.exit("these tests change the machine: run them with `make test-systemd`", 2)


def pytest_report_header():
    systemd = subprocess.run(["systemctl", "--version"], capture_output=True, text=True).stdout
    return f"Linux {os.uname().release}, {systemd.splitlines()[0]}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    passed, failed, errors = ({report.nodeid for report in reporter.stats.get(kind, [])}
                              for kind in ("passed", "failed", "error"))
    print(f"{len(passed - errors)} passed, {len(failed | errors)} failed")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        journal = run("journalctl", "--lines=30", "--output=short-monotonic", user="root").stdout
        report.sections.append(("journal", journal))


@pytest.fixture(scope="session", autouse=True)
def installed():
    shorten_package_records()
    if not is_second_boot():
        # Under emulation, beside a busy sandbox, loading can take longer than systemd's 90 s.
        make_file(f"/etc/systemd/system/{UNIT}.d/slow.conf",
                  f"[Service]\nTimeoutStartSec={SLOW}\n", "root")
        install("first.deb")


@pytest.fixture(scope="session")
def standing_login():
    """Keeps dev's own manager running between the tests' logins."""
    Path("/home/dev/project").mkdir(exist_ok=True)
    probe = Probe(*LOGIN, user="root", stderr=subprocess.DEVNULL)
    yield probe
    probe.close()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def workspace(standing_login):
    path = Path("/home/dev/project")
    shutil.rmtree(path)
    make_file("/home/dev/elsewhere/notes")
    return make_checkout(path)


@pytest.fixture
def events():
    return EventLog()


@pytest.fixture
def sandbox(workspace, cleanup):
    """sandbox(*flags, policy=None, through=LOGIN) starts a confined probe."""
    def start(*flags, **options):
        started = Sandbox(*flags, **{"through": LOGIN, "user": "root"} | options)
        cleanup.callback(started.close)
        return started
    return start


@pytest.fixture
def box(sandbox):
    return sandbox()
