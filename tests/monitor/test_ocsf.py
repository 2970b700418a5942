"""Events as OCSF 1.8 records."""

from harness.collectors import AWKWARD_NAMES, Nginx
from machine import await_records, denial

FILE = {"file": {"name": "b", "path": "/a/b", "type_id": 0}}
CASES = [
    *((denial("/a/b", op=op), 100100 + activity, FILE) for op, activity in {
        "create": 1, "link": 1, "read": 2, "write": 3, "delete": 4, "rename": 5, "attr": 6,
        "mount": 12}.items()),
    (denial("/a/b", op="exec"), 100701, {"process": {"pid": 4242, **FILE}}),
    (denial("process 812", op="trace"), 100703, {"process": {"pid": 812}}),
    (denial("process 812", op="signal"), 100799, {"process": {"pid": 812}}),
    (denial("git@git.example.org", op="sign"), 100799, {"activity_name": "Use of a key"}),
    ({"type": "sign", "op": "sign"}, 99, {"activity_name": "sign"}),
    (denial("loading a module", op="privilege"), 100799, {"activity_name": "Privileged act"}),
    (denial("a.example:443", op="connect", address="192.0.2.2:443"), 400101,
     {"dst_endpoint": {"ip": "192.0.2.2", "port": 443, "hostname": "a.example"}}),
    (denial("/run/a:1", op="connect"), 400101, {"dst_endpoint": {"name": "/run/a:1"}}),
    (denial("[2001:db8::2]:53", op="send"), 400106,
     {"dst_endpoint": {"ip": "2001:db8::2", "port": 53}}),
    (denial("PUT https://a.example/x", op="http"), 400106,
     {"dst_endpoint": {"hostname": "a.example", "port": 443}}),
    (denial("0.0.0.0:80", op="listen"), 400107, {"dst_endpoint": {"ip": "0.0.0.0", "port": 80}}),
    (denial("a.example", op="resolve"), 400301,
     {"query": {"hostname": "a.example"}, "rcode_id": 3}),
    (denial(), 100102, {"action_id": 2, "disposition_id": 2, "severity_id": 3, "status_id": 2}),
    (denial(verdict="would-deny"), 100102, {"action_id": 3, "disposition_id": 17}),
    *((denial(f"/{name}"), 100102, {"file": {"name": name, "path": f"/{name}", "type_id": 0}})
      for name in AWKWARD_NAMES),
    ({"type": "health", "healthy": False}, 99, {"activity_name": "health", "severity_id": 4}),
    ({"type": "lost", "count": 7}, 99, {"activity_name": "lost"}),
]


def test_each_operation_has_its_class(make, machine):
    server = make(Nginx)
    host = machine(server.sink | {"format": "ocsf"})
    for event, _, _ in CASES:
        host.publish(event)
    records = await_records(server, len(CASES))
    for record, event, (_, type_uid, members) in zip(records, host.events(), CASES, strict=True):
        assert {key: record.get(key) for key in members} == members
        assert record["type_uid"] == type_uid == record["class_uid"] * 100 + record["activity_id"]
        assert record["category_uid"] == record["class_uid"] // 1000
        assert record["device"]["hostname"] == event["host"]
        assert {"version": "1.8.0", "sequence": event["seq"],
                "uid": event["hash"]}.items() <= record["metadata"].items()
        if event["type"] == "denial":
            assert record["actor"]["process"]["user"] == {"uid": "1000"}
            assert record["policy"] == {"name": "base"}
            assert record["unmapped"]["sandbox"] == "fix-42"
