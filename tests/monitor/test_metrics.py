"""The metrics, the alert rules and the dashboard against Prometheus and promtool."""

import json
import os
import re
import signal
import socket
import subprocess
import urllib.error
from pathlib import Path

import pytest
import yaml
from harness.collectors import AWKWARD_NAMES, Prometheus, fetch, free_port, is_bound, scrape
from harness.system import wait_until
from machine import denial

HERE = Path(__file__).resolve().parent
ALERTS = HERE / "../../monitoring/alerts.yml"
DASHBOARD = HERE / "../../monitoring/dashboard.json"
MANUAL = HERE / "../../docs/monitoring.md"


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], text=True, capture_output=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def host(machine, port, cleanup):
    """Its one sink is refused: the port is held, but nothing listens on it."""
    closed = cleanup.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    return machine({"type": "syslog", "url": f"tcp://127.0.0.1:{closed.getsockname()[1]}"},
                   metrics={"listen": port})


def test_the_values(host, port):
    host.tell(signs={"gateway": False, "sandboxes": 5, "auditing": 2, "policy_serial": 17,
                     "policy_expired": True, "problems": list("abcd")})
    host.publish(denial(count=5), 2)
    host.publish(denial(op="connect", verdict="would-deny", policy="node"))
    host.publish({"type": "lost", "count": 40})
    host.trouble(sink="s0")
    expected = {
        'cgfence_denials_total{policy="base",op="read",verdict="denied"}': 10,
        'cgfence_denials_total{policy="node",op="connect",verdict="would-deny"}': 1,
        'cgfence_verdicts_total{verdict="denied"}': 10, 'cgfence_events_total{type="denial"}': 3,
        "cgfence_lost_events_total": 40, "cgfence_enforcing": 1, "cgfence_gateway_up": 0,
        'cgfence_sandboxes{mode="enforce"}': 3, 'cgfence_sandboxes{mode="audit"}': 2,
        "cgfence_policy_serial": 17, "cgfence_unhealthy_events_total": 1, "cgfence_problems": 4,
        'cgfence_sink_up{sink="s0"}': 0, 'cgfence_sink_lag_events{sink="s0"}': 5}
    values = scrape(port)
    assert {series: values.get(series) for series in expected} == expected
    assert is_bound(port)


def test_labels_are_bounded_and_escaped(host, port):
    for policy in [*AWKWARD_NAMES, *map(str, range(100))]:
        host.publish(denial(policy=policy))
    text = fetch(port, "/metrics")
    promtool("check", "metrics", input=text)
    assert text.replace("\n", "").isprintable()
    denials = {series: value for series, value in scrape(port).items() if "denials_" in series}
    assert len(denials) == 33 and sum(denials.values()) == 105
    assert denials['cgfence_denials_total{policy="(other)",op="read",verdict="denied"}'] == 73


def test_the_manual_names_each_metric_and_alert(host, port):
    names = re.findall(r"# TYPE (\S+)", fetch(port, "/metrics"))
    assert set(names) == set(re.findall(r"`(cgfence_\w+)`", MANUAL.read_text()))
    alerts = re.findall(r"alert: (\w+)", ALERTS.read_text())
    assert set(alerts) == set(re.findall(r"`(Cgfence\w+)`", MANUAL.read_text()))


def test_bad_and_idle_clients_stop_no_scrape(host, port, cleanup):
    for _ in range(20):
        cleanup.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /me")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(port, "/")
    assert scrape(port)["cgfence_enforcing"] == 1


def test_a_port_in_use_is_reported_and_taken_once_free(machine, port):
    with socket.create_server(("127.0.0.1", port)):
        host = machine(metrics={"listen": port})
        assert "Address already in use" in host.trouble()["message"]
    wait_until(lambda: is_bound(port), "the next try")
    assert scrape(port)["cgfence_enforcing"] == 1
    host.configure()
    host.tell(reload=True)
    assert not is_bound(port)
    wait_until(lambda: not host.children(), "the helper to end")


def test_counting_starts_with_the_daemon_and_outlasts_the_helper(machine, port):
    host = machine(log={"max_size": "1M"})
    host.publish(denial(), 7)
    host.stop()
    host.start()
    host.publish(denial(), 3)
    host.configure(log={"max_size": "1M"}, metrics={"listen": port})
    host.tell(reload=True)
    assert scrape(port)['cgfence_events_total{type="denial"}'] == 3
    for _ in range(150):
        host.publish(denial(os.urandom(10000).hex()))
    assert scrape(port)['cgfence_events_total{type="denial"}'] == 153
    assert host.events()[0]["seq"] > 10
    helper, = wait_until(lambda: len(pids := host.children()) == 1 and pids, "the compressor's end")
    os.kill(helper, signal.SIGKILL)
    assert "cgfence-metrics ended (signal 9)" in host.trouble()["message"]
    host.publish(denial())
    wait_until(lambda: is_bound(port), "the next try")
    assert scrape(port)['cgfence_events_total{type="denial"}'] == 154


def test_each_alert_fires_and_keeps_quiet():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", HERE / "alerts_test.yml")
    tests = yaml.safe_load((HERE / "alerts_test.yml").read_text())["tests"]
    fired = {re.search(r'alertname="(\w+)"', sample["labels"])[1] for test in tests
             for query in test["promql_expr_test"] for sample in query["exp_samples"]}
    assert fired == set(re.findall(r"alert: (\w+)", ALERTS.read_text()))


def test_prometheus_answers_each_query_of_the_dashboard(make, host, port):
    for event in denial(policy='a"b\\c\nd'), denial(verdict="would-deny"):
        host.publish(event)
    server = make(Prometheus, [port], ALERTS)
    wait_until(lambda: server.query("rate(cgfence_lost_events_total[1m])"), "two scrapes")
    (labels, value), = server.query('cgfence_denials_total{verdict="denied"}')
    assert (labels["policy"], value) == ('a"b\\c\\x0ad', 1)

    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert len(queries) >= len(panels) > 0
    for query in queries:
        filled = query.replace("$__rate_interval", "1m").replace("$job", "cgfence")
        assert server.query(filled.replace("$instance", ".*")), query

    assert server.query("ALERTS") == []
    host.publish({"type": "lost", "count": 3})
    wait_until(lambda: server.query('ALERTS{alertname="CgfenceLosingEvents",alertstate="firing"}'),
               "the alert")
