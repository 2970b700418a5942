"""At least once: outages, restarts, and sinks that fall behind."""

import os
import signal
import socket
import time

import pytest
from harness.collectors import Nginx, Rsyslog
from harness.system import wait_until
from machine import await_seq, denial

KINDS = {"tcp": Rsyslog, "tls": Rsyslog, "webhook": Nginx, "otlp": Nginx}


def await_all(server, newest):
    wanted = set(range(1, newest + 1))
    wait_until(lambda: wanted <= {record["seq"] for record in server.records()}, "every event")


@pytest.mark.parametrize("kind", KINDS)
def test_an_outage_with_a_restart_and_rotations_in_it(make, machine, kind):
    server = make(KINDS[kind], kind)
    host = machine(server.sink, log={"max_size": "1M"})
    host.await_position(host.publish(denial(), 10))
    await_seq(server, 10)
    server.stop()
    host.publish(denial(), 400)
    host.trouble(sink="s0")
    host.kill()
    host.start()
    newest = host.publish(denial(), 100)
    wait_until(lambda: len(host.events(healthy=False)) == 2, "the second try to fail")
    assert len(host.archives()) >= 2
    server.start()
    await_all(server, newest)
    assert await_seq(server, newest).count(10) == 1
    wait_until(lambda: host.events(sink="s0", healthy=True), "word of the recovery")


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_dying_collector_never_read_is_sent_again(make, machine, kind):
    server = make(KINDS[kind], kind)
    host = machine(server.sink)
    await_seq(server, host.publish(denial()))
    server.process.send_signal(signal.SIGSTOP)
    newest = host.publish(denial(), 20)
    time.sleep(1)
    server.stop()
    server.start()
    await_all(server, newest)


def test_a_killed_worker_is_replaced(make, machine):
    server = make(Nginx)
    host = machine(server.sink)
    host.await_position(host.publish(denial()))
    worker, = host.children()
    os.kill(worker, signal.SIGKILL)
    await_all(server, host.publish(denial(), 5))
    assert "cgfence-sink ended (signal 9)" in host.trouble(sink="s0")["message"]


def test_a_killed_monitor_is_replaced_and_ends_with_the_last_sink(make, machine):
    server = make(Nginx)
    host = machine(server.sink)
    host.await_position(host.publish(denial()))
    monitor, = host.children(monitor=True)
    os.kill(monitor, signal.SIGKILL)
    await_all(server, host.publish(denial(), 5))
    assert "cgfence-monitor ended (signal 9)" in host.trouble()["message"]
    host.configure()
    host.tell(reload=True)
    wait_until(lambda: not host.children() + host.children(monitor=True), "all helpers to end")


def test_a_silent_collector_delays_no_other(make, machine, cleanup):
    port = cleanup.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    server = make(Nginx)
    host = machine({"type": "syslog", "url": f"tcp://127.0.0.1:{port}"},
                   {"type": "webhook", "url": f"http://127.0.0.1:{port}"}, server.sink)
    newest = host.publish(denial(hint="x" * 7000), 1500)
    host.await_position(newest, "s2")
    assert host.position("s0") == host.position("s1") == 0
    assert host.events(type="health") == [], "the others should not even have timed out yet"
    await_all(server, newest)


def test_what_the_log_no_longer_holds_is_counted(make, machine):
    server = make(Nginx)
    server.stop()
    host = machine(server.sink, log={"max_size": "1M"})
    for _ in range(150):
        newest = host.publish(denial(os.urandom(10000).hex()))
    host.await_compression()
    host.stop()
    server.start()
    host.start()
    arrived = await_seq(server, newest)
    assert arrived[0] > 1 and arrived == list(range(arrived[0], arrived[-1] + 1))
    assert sum(event.get("missed", 0) for event in host.events()) == arrived[0] - 1


def test_a_new_sink_starts_now_unless_told_to_backfill(make, machine):
    fresh, backfilled = make(Nginx), make(Nginx)
    host = machine()
    host.publish(denial(), 2)
    host.configure(fresh.sink, backfilled.sink | {"backfill": True})
    host.tell(reload=True)
    host.publish(denial())
    assert await_seq(fresh, 3) == [3] and await_seq(backfilled, 3) == [1, 2, 3]


def test_a_damaged_position_sends_all_again(make, machine):
    server = make(Nginx)
    host = machine(server.sink)
    host.await_position(host.publish(denial(), 2))
    host.stop()
    (host.folder / "sinks/s0.json").write_text("\0" * 200)
    host.start()
    assert await_seq(server, host.publish(denial())) == [1, 2, 1, 2, 3]
    host.await_position(3)


def test_an_idle_worker_ends_and_a_stop_loses_nothing(make, machine):
    server = make(Nginx)
    host = machine(server.sink)
    host.await_position(host.publish(denial()))
    wait_until(lambda: not host.children(), "the worker to end")
    newest = host.publish(denial())
    host.stop()
    host.start()
    assert set(await_seq(server, newest)) == {1, 2}
    assert host.events(type="health") == []
