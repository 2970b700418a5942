"""The chain and the metrics of the real daemon. real_collectors.py has the slower tests."""

import json
import os
import socket
import time

from harness.collectors import monitoring, scrape
from harness.network import connect
from harness.probe import OK
from harness.system import cgfence

METRICS = ("127.0.0.1", 9464)


def test_the_log_of_every_test_so_far_is_intact(box):
    assert box.read(".env") == "EACCES"
    newest = box.denial()["seq"]
    report = json.loads(cgfence("verify-log", "--json", user="root").stdout)
    assert report["intact"] and report["anchors"] == 1 and report["last_seq"] >= newest, report
    refused = cgfence("verify-log")
    assert refused.returncode == 2 and "Use sudo" in refused.stderr


def test_metrics_count_denials_and_are_closed_to_sandboxes(daemon, box, sandbox):
    series = 'cgfence_denials_total{policy="base",op="connect",verdict="denied"}'
    with monitoring(daemon, metrics=True):
        before = scrape(METRICS[1])
        assert before["cgfence_enforcing"] == before["cgfence_gateway_up"] == 1
        assert connect(box, METRICS) == "EACCES"
        box.denial(op="connect")
        assert connect(sandbox("--host", "localhost:9464"), METRICS) == OK
        time.sleep(0.2)  # for as long as a scrape is reused
        after = scrape(METRICS[1])
    assert after[series] == before.get(series, 0) + 1
    assert after['cgfence_sandboxes{mode="enforce"}'] >= 2
    assert "cgfence-metrics" not in daemon.children()


def test_heartbeats_come_only_with_a_sink(admin, box, events, cleanup):
    admin.settings({"heartbeat": 1})
    assert not events.matching(type="heartbeat")
    collector = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    collector.bind(("127.0.0.1", 0))
    collector.settimeout(60)
    admin.settings({"heartbeat": 1, "sinks": [{
        "type": "syslog", "url": "udp://%s:%d" % collector.getsockname(), "types": ["heartbeat"]}]})
    first, second = (json.loads(b"{" + collector.recv(65536).partition(b"{")[2]) for _ in range(2))
    assert first.items() >= {
        "type": "heartbeat", "kernel": os.uname().release, "enforcing": True, "policy_serial": 0,
        "version": cgfence("--version").stdout.split()[1], "interval": 1}.items()
    assert first["sandboxes"] == len(cgfence("ps", "--json", user="root").stdout.splitlines()) > 0
    assert cgfence("verify-log", "--anchor", second["log_anchor"], user="root").returncode == 0
    assert "heartbeat" not in cgfence("events", "--json", "--since", "1m", check=True).stdout
    admin.settings(None)
    sent = len(events.matching(type="heartbeat"))
    time.sleep(2)
    assert len(events.matching(type="heartbeat")) == sent
