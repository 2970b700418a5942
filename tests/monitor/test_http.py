"""The webhook and OTLP sinks against nginx."""

import datetime
import json

from harness.collectors import AWKWARD_NAMES, Collector, Nginx, otlp_records
from harness.system import wait_until
from harness.web import make_certificate
from machine import await_records, await_seq, denial


def test_a_webhook_gets_the_events_as_logged(make, machine, tmp_path):
    server = make(Nginx)
    (tmp_path / "token").write_text("Bearer sesame\n")
    host = machine(server.sink | {"url": server.sink["url"] + "/in?a=b",
                                  "header_files": {"Authorization": f"{tmp_path}/token"}})
    for name in AWKWARD_NAMES:
        newest = host.publish(denial(name))
    assert await_records(server, newest) == host.events()
    assert {(each["path"], each["type"], each["authorization"]) for each in server.requests()} == {
        ("/in?a=b", "application/json", "Bearer sesame")}


def test_a_webhook_of_compressed_lines(make, machine):
    server = make(Nginx)
    host = machine(server.sink | {"body": "lines", "compress": True})
    host.await_position(host.publish(denial(AWKWARD_NAMES[0]), 3))
    assert b"".join(wait_until(server.bodies, "a body")) == (host.log / "events.jsonl").read_bytes()
    assert {(each["type"], each["encoding"]) for each in server.requests()} == {
        ("application/x-ndjson", "gzip")}


def test_otlp_records(make, machine):
    server = make(Nginx, "otlp")
    host = machine(server.sink)
    for name in AWKWARD_NAMES:
        newest = host.publish(denial(name))
    assert await_records(server, newest) == host.events()
    assert {each["path"] for each in server.requests()} == {"/v1/logs"}

    def attributes(holder):
        return {each["key"]: each["value"] for each in holder["attributes"]}

    request, event = json.loads(server.bodies()[0]), host.events()[0]
    record = otlp_records(request)[0]
    since_epoch = (datetime.datetime.fromisoformat(event["time"])
                   - datetime.datetime.fromtimestamp(0, datetime.timezone.utc))
    assert record["timeUnixNano"] == f"{since_epoch // datetime.timedelta(microseconds=1)}000"
    assert (record["severityNumber"], record["eventName"]) == (13, "cgfence.denial")
    assert attributes(record)["cgfence.seq"] == {"intValue": "1"}
    assert attributes(record)["cgfence.target"]["stringValue"].startswith("new\\x0aline\\x0d\\x0a")
    resource = attributes(request["resourceLogs"][0]["resource"])
    assert resource["host.name"] == {"stringValue": event["host"]}
    machine_id = resource["host.id"]["stringValue"]
    assert len(machine_id) == 32
    assert resource["service.instance.id"]["stringValue"] == f"{event['host']}-{machine_id[:8]}"


def test_another_authority_gets_nothing_and_no_secret_is_logged(make, machine, tmp_path):
    server = make(Nginx)
    host = machine(server.sink | {"url": f"https://me:sesame@localhost:{server.port}/sesame",
                                  "ca_file": str(make_certificate(tmp_path, ["localhost"]))})
    host.publish(denial())
    assert "certificate" in host.trouble(sink="s0")["message"]
    assert server.requests() == [] and "sesame" not in json.dumps(host.events())


def test_through_a_proxy(make, machine):
    server, proxy = make(Nginx), make(Collector)
    (proxy.folder / "conf").write_text(
        f"Listen 127.0.0.1\nPort {proxy.port}\nBasicAuth me sesame\nConnectPort {server.port}\n")
    proxy.launch("tinyproxy", "-d", "-c", proxy.folder / "conf")
    host = machine(server.sink | {"proxy": f"http://me:sesame@127.0.0.1:{proxy.port}",
                                  "headers": {"Authorization": "Splunk 1"}},
                   server.sink | {"proxy": f"http://me:wrong@127.0.0.1:{proxy.port}"})
    await_seq(server, host.publish(denial()))
    host.trouble(sink="s1")
    assert {each["authorization"] for each in server.requests()} == {"Splunk 1"}


def test_batches_shrink_to_what_the_server_takes(make, machine):
    server = make(Nginx, options="client_max_body_size 16k;")
    host = machine(server.sink)
    host.publish(denial(), 200)
    newest = host.publish(denial(hint="x" * 20000))
    assert await_seq(server, newest) == list(range(1, newest + 1))
    assert server.records()[-1]["omitted"] == ["hint"]
