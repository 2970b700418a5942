"""What becomes of events that an HTTP collector refuses, with answers that the test picks."""

import itertools
import json
import time

import pytest
from harness.collectors import otlp_records
from harness.system import wait_until
from machine import denial

DENIALS = {"types": ["denial"]}


def test_a_refused_event_is_counted_and_holds_up_no_other(machine, scripted):
    taken = []

    def answer(batch):
        if any(event.get("target") == "unwelcome" for event in batch):
            return 400, {}, {}
        taken.extend(event["seq"] for event in batch)
        return 200, {}, {}

    host = machine({"type": "webhook", "url": scripted(answer), "types": ["denial"]})
    for target in "a", "unwelcome", "b":
        newest = host.publish(denial(target))
    host.await_position(newest)
    assert host.trouble(sink="s0")["missed"] == 1 and taken == [1, newest]


@pytest.mark.parametrize("status", [301, 400, 401, 404, 500, 503])
def test_a_server_that_takes_nothing_loses_nothing(machine, scripted, status):
    host = machine({"type": "webhook", "url": scripted(lambda batch: (status, {}, {}))})
    host.publish(denial())
    assert f"status {status}" in host.trouble(sink="s0")["message"]
    assert host.position() == 0


def test_retry_after_is_honoured(machine, scripted):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (429, {"Retry-After": "3"}, {}) if len(times) == 1 else (200, {}, {})

    host = machine({"type": "otlp", "url": scripted(answer)})
    host.await_position(host.publish(denial()))
    assert times[1] - times[0] >= 3


def test_a_partial_success_is_not_sent_again(machine, scripted):
    sizes = []

    def answer(request):
        sizes.append(len(otlp_records(request)))
        return 200, {}, {"partialSuccess": {"rejectedLogRecords": "1"}}

    host = machine({"type": "otlp", "url": scripted(answer), "types": ["denial"]})
    host.await_position(host.publish(denial(), 3) + 1)
    assert host.trouble(sink="s0")["missed"] == 1 and sum(sizes) == 3


class Loki:
    """Its answers to an empty push, and to an entry that is behind its stream or too long."""

    def __init__(self):
        self.taken, self.newest = [], time.time_ns()

    def __call__(self, request):
        records, complaint = otlp_records(request), None
        if not records:
            return 422, {}, b"\x12\x39error at least one valid stream is required for ingestion"
        for record in records:
            event = json.loads(record["body"]["stringValue"])
            if int(record["timeUnixNano"]) < self.newest - 3600 * 10**9:
                complaint = b"\x12\x14entry too far behind"
            elif event.get("target") == "unwelcome":
                complaint = b"\x12\x17max entry size exceeded"
            else:
                self.taken.append(event)
        return (400, {}, complaint) if complaint else (204, {}, b"")

    def whole(self):
        return {event["seq"] for event in self.taken if "omitted" not in event}


@pytest.mark.parametrize("place", [1, 500, 1200])
def test_one_record_that_loki_refuses_holds_up_no_other(machine, scripted, place):
    loki = Loki()
    host = machine({"type": "otlp", "url": scripted(loki)} | DENIALS)
    host.publish(denial(), place - 1)
    host.publish(denial("unwelcome"))
    wait_until(lambda: host.events(missed=1), "the refusal")
    newest = host.publish(denial(), 1201 - place)
    host.await_position(newest)
    assert loki.whole() == {each["seq"] for each in host.events(type="denial")} - {place}
    told, = host.events(type="health")
    assert "status 400: max entry size exceeded" in told["message"] and told["owner"] == 0


def test_a_backlog_that_is_too_old_for_loki_arrives_with_its_times_in_the_body(machine, scripted):
    loki, long_ago = Loki(), "2020-01-02T03:04:05.000006Z"
    host = machine({"type": "otlp", "url": scripted(loki)})
    host.await_position(host.publish(denial(time=long_ago), 700))
    assert loki.whole() == set(range(1, 701)) and not host.events(type="health")
    assert {event["time"] for event in loki.taken} == {long_ago}


@pytest.mark.parametrize("refusal", [(403, {}, b"blocked"), (500, {}, b"blocked"), None], ids=str)
@pytest.mark.parametrize("targets", ["a unwelcome b", "unwelcome"])
def test_no_answer_stalls_a_sink_on_one_record(machine, scripted, refusal, targets):
    taken = set()

    def answer(batch):
        if any(event.get("target") == "unwelcome" for event in batch):
            return refusal
        taken.update(event["target"] for event in batch if "target" in event)
        return 200, {}, {}

    host = machine({"type": "webhook", "url": scripted(answer)} | DENIALS)
    for target in targets.split():
        host.publish(denial(target))
    missed = host.trouble(missed=1)
    host.await_position(host.publish(denial("later")))
    assert taken == {*targets.split(), "later"} - {"unwelcome"}
    assert not refusal or f"status {refusal[0]}: blocked" in missed["message"]


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_look_at_the_records_loses_none_if_the_server_takes_nothing(machine, scripted, status):
    requests = []

    def answer(batch):
        requests.append(batch)
        return status, {}, {}

    host = machine({"type": "webhook", "url": scripted(answer)} | DENIALS)
    host.publish(denial(), 3)
    wait_until(lambda: any("omitted" in event for batch in requests for event in batch), "a look")
    time.sleep(0.5)
    assert host.position() == 0 and len(host.events(type="health")) == 1


def test_a_server_that_fails_every_other_request_loses_nothing(machine, scripted):
    """As behind a balancer with one dead server of two, after an outage."""
    answers, taken = itertools.chain([502] * 3, itertools.cycle([502, 200])), set()

    def answer(batch):
        status = next(answers)
        taken.update(event["seq"] for event in batch if status == 200 and "omitted" not in event)
        return status, {}, {}

    host = machine({"type": "webhook", "url": scripted(answer)} | DENIALS)
    host.await_position(host.publish(denial(), 4))
    assert taken == {1, 2, 3, 4}


def test_the_start_of_the_answer_is_kept_as_text_and_without_secrets(machine, scripted):
    body = b"\x1b[2J\xff token sesame-street\r\nis unknown " + b"x" * 5000
    host = machine({"type": "webhook", "url": scripted(lambda batch: (401, {}, body)),
                    "headers": {"Authorization": "Bearer sesame-street"}})
    host.publish(denial())
    told = host.trouble(sink="s0")
    assert "status 401: [2J token ************* is unknown xxx" in told["message"]
    assert len(told["message"]) < 400 and told["owner"] == 0
