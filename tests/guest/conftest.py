"""Fixtures for the tests that run, as root, in a guest of tools/guest."""

import os
import shutil
import signal
import tempfile
from contextlib import ExitStack

import pytest

from harness import daemon as daemons
from harness.admin import Admin
from harness.attach import Cgroup
from harness.network import Servers
from harness.packages import Registry
from harness.probe import Probe
from harness.sandbox import Sandbox, make_checkout
from harness.system import as_root, cgfence, home_of, make_file, make_folder

TEST_TIMEOUT = 300
# What these test is the same on any kernel, or too slow to repeat on each.
USER_SPACE = {"test_authoring.py", "test_cli.py", "test_cli_run.py", "test_cli_terminal.py",
              "test_copy.py", "test_grants.py", "test_hung_mounts.py", "test_names_web.py",
              "test_requests.py", "test_aftermath.py", "test_checked_writes.py",
              "test_git_days.py", "test_hints.py", "test_state.py", "test_signer.py",
              "test_agent_set_up.py", "test_agent_login.py"}


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run floods and races at full size")
    parser.addoption("--quick", action="store_true", help="leave out the tests marked slow")
    parser.addoption("--share", default="1/1", metavar="N/M",
                     help="of the tests of user space alone, run only the Nth of every M")


def pytest_collection_modifyitems(config, items):
    share, shares = map(int, config.getoption("--share").split("/"))
    dealt = [item for item in items if item.path.name in USER_SPACE]
    others = {item for number, item in enumerate(dealt) if number % shares != share - 1}
    if config.getoption("--quick"):
        others |= {item for item in items if item.get_closest_marker("slow")}
    config.hook.pytest_deselected(items=list(others))
    items[:] = [item for item in items if item not in others]


def pytest_sessionstart(session):
    if not session.config.option.collectonly and not os.path.exists("/mnt/guest/session"):
        pytest.exit("these tests change the machine: run them with `make guest-test`", 2)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped or hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test counts as failed: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skipped file counts as failed: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test took too long"))
    seconds, = getattr(item.get_closest_marker("timeout"), "args", [TEST_TIMEOUT])
    signal.alarm(0 if item.config.getoption("--soak") else seconds)
    yield
    signal.alarm(0)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    passed, failed, errors = ({report.nodeid for report in reporter.stats.get(kind, [])}
                              for kind in ("passed", "failed", "error"))
    print(f"{len(passed - errors)} passed, {len(failed | errors)} failed")


@pytest.fixture(scope="session")
def shared_daemon():
    instance = daemons.Daemon()
    yield instance
    if instance.running:
        instance.stop()


@pytest.fixture(autouse=True)
def daemon(request, shared_daemon):
    """A healthy daemon, unless the test is marked no_bpf_lsm. A test may leave it stopped."""
    if not request.node.get_closest_marker("no_bpf_lsm") and not shared_daemon.running:
        first = shared_daemon.process is None
        try:
            shared_daemon.start()
        except AssertionError:
            if first:  # every other test would wait as long, to fail in the same way
                request.session.shouldfail = "the daemon does not start on this kernel"
            raise
    daemons.OUTPUT.touch()
    with open(daemons.OUTPUT, errors="replace") as output:
        output.seek(0, os.SEEK_END)
        yield shared_daemon
        print(output.read()[-4000:], end="")
    if shared_daemon.running and daemons.program_of(shared_daemon.process.pid) == "cgfenced-next":
        shared_daemon.stop()  # the next test starts the ordinary build
    if shared_daemon.process:
        crashes = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
        status = shared_daemon.process.poll()
        assert status not in [-number for number in crashes], "the daemon crashed"


@pytest.fixture
def scale(request):
    """scale(small, full) picks a size: the full one under --soak."""
    return lambda small, full: full if request.config.getoption("--soak") else small


@pytest.fixture
def cleanup(home):
    """An ExitStack, unwound after the test."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def home():
    """A fresh /home/dev, with an SSH key, a .bashrc and another project."""
    for user in ("dev", "other"):
        shutil.rmtree(home_of(user))
        make_folder(home_of(user), user)
    path = home_of("dev")
    make_file(path / ".ssh/id_ed25519", "private key\n", mode=0o600)
    make_file(path / ".bashrc", "# start-up\n")
    make_file(path / "elsewhere/notes", "another project\n")
    return path


@pytest.fixture
def workspace(home):
    """A git checkout of dev's, with README, src/main.c and .env."""
    return make_checkout(home / "project")


@pytest.fixture
def events():
    return daemons.EventLog()


@pytest.fixture
def sandbox(workspace, cleanup):
    """sandbox(*flags, policy=None, user="dev", cwd=workspace) starts a confined probe."""
    def start(*flags, **options):
        started = Sandbox(*flags, **{"cwd": workspace} | options)
        cleanup.callback(started.close)
        return started
    return start


@pytest.fixture
def box(sandbox):
    """A probe confined by `base`."""
    return sandbox()


@pytest.fixture
def unconfined(workspace, cleanup):
    """unconfined(*launcher, user="dev") starts a probe outside every sandbox."""
    def start(*launcher, **options):
        started = Probe(*launcher, **{"cwd": workspace} | options)
        cleanup.callback(started.close)
        return started
    return start


@pytest.fixture
def outsider(unconfined):
    """An unconfined probe of dev's. What it can do and `box` cannot, cgfence refused."""
    return unconfined()


@pytest.fixture
def shell(workspace):
    """shell(script, *flags) runs bash under `cgfence run`; it must succeed. Returns its output."""
    def start(script, *flags, **options):
        return cgfence("run", *flags, "--", "bash", "-euo", "pipefail", "-c", script,
                       **{"cwd": workspace, "check": True, "timeout": 180} | options).stdout
    return start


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


@pytest.fixture
def registry(home, cleanup):
    """Serves the package `answer` to npm and Python, whose newer tools it puts on PATH."""
    made = Registry(home)
    cleanup.callback(made.stop)
    return made


@pytest.fixture
def admin(daemon, cleanup):
    """Sets the ceiling and the daemon's settings, and takes them away after the test."""
    made = Admin(daemon)
    cleanup.callback(made.close)
    return made


@pytest.fixture
def servers(cleanup):
    """Sockets that listen outside the sandbox: here, or on the remote hosts."""
    return Servers(cleanup)


@pytest.fixture
def mount(cleanup):
    """mount(place, *arguments) mounts as root until the test ends."""
    def start(place, *arguments):
        make_folder(place)
        as_root("mount", *arguments, place)
        cleanup.callback(as_root, "umount", "--lazy", "--no-canonicalize", place)
        return place
    return start


@pytest.fixture
def cgroup(workspace, cleanup):
    """An empty cgroup to put under `cgfence attach`."""
    made = Cgroup(workspace)
    cleanup.callback(made.remove)
    return made


@pytest.fixture
def disk(cleanup):
    """disk(*mkfs_command) makes a filesystem image for a loop mount."""
    def start(*command):
        image = cleanup.enter_context(tempfile.NamedTemporaryFile(dir="/home"))
        image.truncate(320 << 20)
        as_root("modprobe", "loop")
        as_root(*command, image.name)
        return image.name
    return start
