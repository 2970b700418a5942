"""The syslog sink against rsyslog."""

import pytest
from harness.collectors import AWKWARD_NAMES, Rsyslog
from harness.web import make_certificate
from machine import await_records, await_seq, denial


@pytest.mark.parametrize("scheme", ["udp", "tcp", "tls"])
def test_each_event_is_one_message(make, machine, scheme):
    server = make(Rsyslog, scheme)
    host = machine(server.sink)
    for name in AWKWARD_NAMES:
        newest = host.publish(denial(name, comm=name))
    host.await_position(newest)
    assert await_records(server, newest) == host.events()
    for message, event in zip(server.messages(), host.events()):
        assert message.pop("text").isprintable()
        assert message == {"version": "1", "priority": "authpriv.warning", "time": event["time"],
                           "host": event["host"], "app": "cgfence", "id": "denial"}


def test_facility_severity_and_types(make, machine):
    server = make(Rsyslog, "tcp")
    host = machine(server.sink | {"facility": "local3", "types": ["denial", "health"]})
    for event in (denial(verdict="would-deny"), {"type": "start"},
                  {"type": "health", "healthy": True}, {"type": "health", "healthy": False}):
        host.publish(event)
    assert await_seq(server, 4) == [1, 3, 4]
    assert [message["priority"] for message in server.messages()] == [
        "local3.notice", "local3.info", "local3.err"]


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_a_long_event_is_shortened_rather_than_split(make, machine, scheme):
    server, roomy = make(Rsyslog, scheme), make(Rsyslog, scheme, 'maxMessageSize="64k"')
    host = machine(server.sink, roomy.sink | {"max_size": "60K"})
    host.publish(denial(hint="<84>1 - forged - - - - " * 1000))
    host.publish(denial())
    long, short = host.events()
    assert await_records(roomy, 2) == [long, short]
    del long["hint"]
    assert await_records(server, 2) == [long | {"omitted": ["hint"]}, short]


@pytest.mark.parametrize("fault, problem", [
    ("another authority", "self-signed certificate"),
    ("another name", "IP address mismatch"),
    ("no client certificate", "cannot deliver"),
])
def test_tls_that_proves_nothing_gets_nothing(make, machine, tmp_path, fault, problem):
    server = make(Rsyslog, "tls")
    host = machine({
        "another authority": server.sink | {
            "ca_file": str(make_certificate(tmp_path, ["localhost"]))},
        "another name": server.sink | {"url": f"tls://127.0.0.1:{server.port}"},
        "no client certificate": {key: server.sink[key] for key in ("type", "url", "ca_file")},
    }[fault])
    host.publish(denial())
    assert problem in host.trouble(sink="s0")["message"]
    assert server.records() == [] and host.position() == 0

    host.configure(server.sink)
    host.tell(reload=True)
    assert await_seq(server, 2)[:2] == [1, 2]


def test_udp_notices_that_nobody_listens(make, machine):
    server = make(Rsyslog, "udp")
    server.stop()
    host = machine(server.sink)
    host.publish(denial())
    assert "refused" in host.trouble(sink="s0")["message"]
    server.start()
    assert 1 in await_seq(server, 2)
