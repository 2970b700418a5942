"""Whatever dev's sandbox or the administrator does, another user's work keeps its pace."""

import os
import resource
import socket
import time
from statistics import median

import pytest

from harness import loads
from harness.daemon import GATEWAY, program_of
from harness.names import NAME_SERVER, ask, name_server, question
from harness.nested import spawn_inside, start_child
from harness.network import LISTED, UNLISTED, arrived, sockaddr
from harness.probe import OK
from harness.sandbox import make_checkout
from harness.stream import HOST, Stream, StreamServer
from harness.system import cgfence, home_of, wait_until

pytestmark = pytest.mark.soak

SILENT_HOST = "silent.test"
OWNED_OBJECTS = 32768
# In seconds. Below these, a difference is the emulator's noise.
FLOORS = {"gap": 1.0, "lookup": 0.1, "start": 1.0}
LOOKUP_FLOOD = f"""
import socket, time
client = socket.socket(type=socket.SOCK_DGRAM)
client.connect(({NAME_SERVER!r}, 53))
for number in range(10 ** 7):
    client.send({question("%07d___.test")!r}.replace(b"%07d___", b"%07d" % number))
    time.sleep(0.002)
"""


@pytest.fixture(scope="module", autouse=True)
def dns():
    with name_server({HOST: [LISTED], SILENT_HOST: [UNLISTED]}):
        yield


class Neighbour:
    """The user `other`, with a live stream and a probe."""

    def __init__(self, cleanup, sandbox, rounds, factor, say):
        self.cleanup, self.rounds, self.factor, self.say = cleanup, rounds, factor, say
        self.workspace = make_checkout(home_of("other") / "project", "other")
        self.box = sandbox("--host", HOST, user="other", cwd=self.workspace)
        self.stream = self.new_stream()
        self.usual = self.measure()

    def new_stream(self):
        return Stream(self.cleanup, self.workspace, "other")

    def look_up(self):
        assert ask(self.box, HOST).records == [LISTED]

    def start(self):
        cgfence("run", "--quiet", "--", "true", user="other", cwd=self.workspace, check=True)

    def measure(self, since=None):
        since = since or time.monotonic()
        lookups, starts = [], []
        for _ in range(self.rounds):
            lookups += [seconds_for(self.look_up) for _ in range(5)]
            starts.append(seconds_for(self.start))
        return {"gap": self.stream.longest_gap(since), "lookup": median(lookups),
                "start": median(starts)}

    def keeps_pace(self, load, since):
        """The stream counts from `since`, when the load began."""
        loaded = self.measure(since)
        figures = ", ".join(f"{name} {loaded[name]:.3f} s (usually {usual:.3f})"
                            for name, usual in self.usual.items())
        self.say(f"{load}: {figures}")
        assert all(loaded[name] <= max(self.factor * usual, FLOORS[name])
                   for name, usual in self.usual.items()), figures


def seconds_for(act):
    start = time.monotonic()
    act()
    return time.monotonic() - start


@pytest.fixture
def neighbour(cleanup, servers, sandbox, home, scale, capsys):
    def show(line):
        with capsys.disabled():
            print(f"\n{line}")

    StreamServer(cleanup, servers, home / "site")
    # A quick run has one CPU, few rounds, and another guest beside it.
    return Neighbour(cleanup, sandbox, scale(3, 9), scale(5, 2), scale(print, show))


def test_slow_compiles_and_a_flood_of_lookups(neighbour, box, cleanup, workspace):
    since = time.monotonic()
    flood = spawn_inside(cleanup, box, workspace, "/usr/bin/python3", "-Sc", LOOKUP_FLOOD)
    box.denial(op="resolve", timeout=60)
    starts = loads.start_slow_compiles(cleanup, box, workspace)
    wait_until(lambda: box.log.matching(type="denial", sandbox=box.name)[9:], "the flood")
    neighbour.keeps_pace("slow compiles and lookups", since)
    assert flood.poll() is None and any(start.poll() is None for start in starts), "no load"


@pytest.mark.slow
def test_children_that_own_all_they_may(neighbour, box, cleanup, workspace, scale):
    since, prefix = time.monotonic(), f"{box.name}-"
    cleanup.callback(loads.remove_from_tmp, prefix)
    each = scale(OWNED_OBJECTS // 2 + 50, OWNED_OBJECTS)
    makers = [spawn_inside(cleanup, box, workspace, "cgfence", "run", "--quiet", "--", "sh", "-c",
                           f"seq -f /tmp/{prefix}{number}-%g {each} | xargs touch 2>/dev/null")
              for number in range(scale(2, 16))]
    for maker in makers:
        maker.communicate()
    made = sum(name.startswith(prefix) for name in os.listdir("/tmp"))
    assert OWNED_OBJECTS - 100 < made <= OWNED_OBJECTS + 16
    # The children's keyrings went to the parent, or have left a little room.
    wait_until(lambda: box.create(f"/tmp/{prefix}{time.monotonic()}") == "EACCES", "the quota")
    neighbour.keeps_pace("owned objects", since)
    assert neighbour.box.create(f"/tmp/{prefix}other") == OK
    assert neighbour.box.open("/dev/ptmx", os.O_RDWR | os.O_NOCTTY) == OK


@pytest.mark.slow
def test_children_whose_records_would_fill_run(neighbour, box, cleanup, workspace):
    since, notes = time.monotonic(), home_of("other") / "notes"
    notes.write_text("notes\n")
    name = neighbour.box.name
    grant = cgfence("allow", name, "--read", notes, user="other", check=True).stdout.strip()
    cleanup.enter_context(loads.small_run())
    children, refusal = loads.fill_records(cleanup, box, workspace)
    assert children and "/run" in refusal
    neighbour.keeps_pace("records", since)
    assert neighbour.box.read(notes) == OK
    cgfence("revoke", name, grant, user="other", check=True)
    assert neighbour.box.read(notes) == "EACCES"


def hold_requests(probe, count):
    assert ask(probe, SILENT_HOST).records == [UNLISTED]
    head = f"GET / HTTP/1.1\r\nHost: {SILENT_HOST}\r\n\r\n"
    for _ in range(count):
        client = probe.call("socket", socket.AF_INET, socket.SOCK_STREAM | socket.SOCK_NONBLOCK, 0)
        probe.raw("connect", client, *sockaddr((UNLISTED, 80)))
        probe.raw("sendto", client, head, len(head), socket.MSG_NOSIGNAL, 0, 0)


@pytest.mark.slow
def test_children_that_hold_idle_requests(neighbour, sandbox, servers, cleanup, workspace, scale):
    since = time.monotonic()
    silent = servers.remote((UNLISTED, 80))
    silent.listen(4096)
    flags = ("--host", f"{SILENT_HOST}:80")
    parent = sandbox(*flags)
    for _ in range(scale(2, 12)):
        child = start_child(cleanup, parent, workspace, *flags)
        assert resource.prlimit(child.pid, resource.RLIMIT_NOFILE)[0] > 520
        hold_requests(child, 512)
    assert arrived(silent, 30), "no load"
    neighbour.keeps_pace("idle requests", since)
    assert neighbour.new_stream().carrier() == neighbour.stream.carrier()


@pytest.mark.parametrize("program", ["cgfenced",
                                     pytest.param("cgfenced-next", marks=pytest.mark.slow)],
                         ids=["restart", "upgrade"])
def test_a_stream_outlives_the_daemon(program, neighbour, daemon):
    since, old = time.monotonic(), neighbour.stream.carrier()
    assert old in daemon.helpers(GATEWAY)
    daemon.restart(program)
    later = neighbour.new_stream()
    neighbour.keeps_pace(f"a change to {program}", since)
    assert neighbour.stream.carrier() == old
    assert later.carrier() in daemon.helpers(GATEWAY) - {old}
    neighbour.stream.close()
    wait_until(lambda: not program_of(old), "the old gateway to exit")
    later.wait_for_line()
