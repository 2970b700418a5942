"""The Splunk and Elasticsearch sinks, against servers that answer as those are documented to."""

import datetime

import pytest
from harness.collectors import AWKWARD_NAMES
from machine import denial

DENIALS = {"types": ["denial"]}


class Splunk:
    def __init__(self):
        self.taken = []

    def __call__(self, envelopes):
        if not envelopes:
            return 400, {}, {"text": "No data", "code": 5}
        for number, envelope in enumerate(envelopes):
            if envelope["event"].get("target") == "unwelcome":
                return 400, {}, {"text": "Invalid data format", "code": 6,
                                 "invalid-event-number": number}
            self.taken.append(envelope)
        return 200, {}, {"text": "Success", "code": 0}


class Elasticsearch:
    """`busy` is how many documents it turns away before it takes any."""

    def __init__(self, busy=0):
        self.documents, self.busy = {}, busy

    def create(self, identity, document):
        if document["cgfence"].get("target") == "unwelcome":
            return {"status": 400, "error": {"reason": "failed to parse field"}}
        if self.busy and len(self.documents) == 2:
            self.busy -= 1
            return {"status": 429, "error": {"reason": "rejected execution"}}
        if identity in self.documents:
            return {"status": 409, "error": {"reason": "document already exists"}}
        self.documents[identity] = document
        return {"status": 201}

    def __call__(self, lines):
        items = [{"create": self.create(action["create"].get("_id"), document)}
                 for action, document in zip(lines[::2], lines[1::2])]
        return 200, {}, {"errors": any("error" in item["create"] for item in items), "items": items}

    def events(self):
        return sorted((each["cgfence"] for each in self.documents.values()),
                      key=lambda event: event["seq"])


def test_splunk_gets_the_events_as_logged(machine, scripted):
    splunk = Splunk()
    host = machine({"type": "splunk", "url": scripted(splunk, lines=True)})
    for name in AWKWARD_NAMES:
        host.await_position(host.publish(denial(name)))
    assert [envelope["event"] for envelope in splunk.taken] == host.events()
    first, event = splunk.taken[0], host.events()[0]
    assert first["time"] == datetime.datetime.fromisoformat(event["time"]).timestamp()
    assert (first["host"], first["sourcetype"]) == (event["host"], "cgfence")
    assert scripted.paths == {"/services/collector/event"}


def test_splunk_is_not_sent_again_what_came_before_an_invalid_event(machine, scripted):
    splunk = Splunk()
    host = machine({"type": "splunk", "url": scripted(splunk, lines=True)} | DENIALS)
    host.publish(denial(), 5)
    host.publish(denial("unwelcome"))
    host.await_position(host.publish(denial(), 5))
    numbers = [envelope["event"]["seq"] for envelope in splunk.taken]
    assert numbers[:5] == [1, 2, 3, 4, 5] and set(numbers[5:]) == {7, 8, 9, 10, 11}
    assert "Invalid data format" in host.trouble(missed=1)["message"]


def test_a_wrong_index_loses_nothing(machine, scripted):
    refusal = 400, {}, {"text": "Incorrect index", "code": 7, "invalid-event-number": 0}
    host = machine({"type": "splunk", "url": scripted(lambda _: refusal, lines=True)})
    host.publish(denial(), 3)
    assert "Incorrect index" in host.trouble(sink="s0")["message"] and host.position() == 0


@pytest.mark.parametrize("kind", ["splunk", "elasticsearch"])
def test_a_login_page_is_no_delivery(machine, scripted, kind):
    host = machine({"type": kind, "url": scripted(lambda _: (200, {}, b"<html>"), lines=True)})
    host.publish(denial())
    assert "not in this sink's protocol: <html>" in host.trouble(sink="s0")["message"]
    assert host.position() == 0


def test_elasticsearch_gets_each_event_once_although_some_are_turned_away(machine, scripted):
    server = Elasticsearch(busy=3)
    host = machine({"type": "elasticsearch", "url": scripted(server, lines=True)} | DENIALS)
    host.await_position(host.publish(denial(AWKWARD_NAMES[0]), 6))
    assert server.events() == host.events(type="denial")
    assert "status 429: rejected execution" in host.trouble(sink="s0")["message"]
    assert scripted.paths == {"/logs-cgfence-default/_bulk"}


def test_a_document_that_elasticsearch_refuses_is_counted(machine, scripted):
    server = Elasticsearch()
    host = machine({"type": "elasticsearch", "url": scripted(server, lines=True)} | DENIALS)
    for target in "a", "unwelcome", "b":
        newest = host.publish(denial(target))
    host.await_position(newest)
    assert [event["target"] for event in server.events() if "target" in event] == ["a", "b"]
    assert "failed to parse field" in host.trouble(missed=1)["message"]
