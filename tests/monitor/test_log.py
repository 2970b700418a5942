"""Rotation, compression and `cgfence verify-log`."""

import gzip
import json
import os
from pathlib import Path

import pytest
from harness.system import wait_until
from machine import denial

SMALL = {"max_size": "1M"}


@pytest.fixture
def rotated(machine):
    """A stopped machine with 600 events, most of them compressed."""
    host = machine(log=SMALL)
    host.publish(denial(), 600)
    host.await_compression()
    host.stop()
    assert len(host.archives()) >= 3
    return host


def findings(host, *options):
    result = host.verify("--json", *options)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["intact"] else 1)
    return [(finding["kind"], finding["seq"]) for finding in report["findings"]]


def test_the_log_stays_within_its_size(machine):
    host = machine(log=SMALL)
    for _ in range(150):
        newest = host.publish(denial(os.urandom(10000).hex()))
        host.await_compression()
    numbers = [event["seq"] for event in host.events()]
    assert 800_000 < sum(path.stat().st_size for path in host.log.iterdir()) <= 1 << 20
    assert numbers[0] > 1 and numbers == list(range(numbers[0], newest + 1))
    assert {path.stat().st_mode & 0o777 for path in host.log.iterdir()} == {0o600}
    assert findings(host) == []


@pytest.mark.parametrize("kind, offset, change", [
    ("edited", 5, lambda lines: [*lines[:5], lines[5].replace(b"cat", b"dog"), *lines[6:]]),
    ("dropped", 5, lambda lines: lines[:5] + lines[6:]),
    ("reordered", 5, lambda lines: [*lines[:5], lines[6], lines[5], *lines[7:]]),
    ("dropped", 0, lambda lines: []),
], ids=["edit", "drop", "swap", "whole file"])
def test_a_change_in_a_compressed_file_is_found(rotated, kind, offset, change):
    assert findings(rotated) == []
    archive = rotated.archives()[1]
    lines = gzip.decompress(archive.read_bytes()).splitlines(keepends=True)
    archive.write_bytes(gzip.compress(b"".join(change(lines))))
    assert findings(rotated) == [(kind, json.loads(lines[offset])["seq"])]
    assert "Broken: 1 fault in" in rotated.verify().stdout


def test_an_anchor_shows_a_lost_end(rotated):
    anchor = "{seq}:{hash}".format(**rotated.events()[-1])
    assert f"Intact: 600 events, from 1 to {anchor}." in rotated.verify("--anchor", anchor).stdout
    (rotated.log / "events.jsonl").write_text("")
    assert findings(rotated) == []
    assert findings(rotated, "--anchor", anchor) == [("anchor", 600)]


def test_a_torn_line_loses_no_other(rotated):
    with open(rotated.log / "events.jsonl", "a") as log:
        log.write('{"v":1,"seq":601,"time":"20')
    rotated.start()
    assert rotated.publish(denial()) == 602
    assert findings(rotated) == [("torn", 601)]
    assert "Intact: 601 events" in rotated.verify().stdout


def test_kills_during_rotation_break_nothing(machine):
    host = machine(log={"max_size": "2M"})
    for _ in range(8):
        newest = host.publish(denial(), 500)
        host.kill()
        host.start()
    assert [event["seq"] for event in host.events()] == list(range(1, newest + 1))
    assert findings(host) == []


def test_the_compressor_is_a_program_of_its_own(rotated):
    """A mere fork would keep the daemon's memory, with its secrets and its maps."""
    with open(rotated.archives()[-1].with_name("events-000000000599.jsonl"), "wb") as slow:
        slow.truncate(8 << 30)
    rotated.start()
    wait_until(lambda: [Path(f"/proc/{pid}/cmdline").read_text() for pid in rotated.children()]
               == ["cgfence-gzip\0"], "the compressor", timeout=5)


def test_wrong_usage_is_no_answer(rotated):
    result = rotated.verify("--anchor", "41")
    assert result.returncode == 2 and "a colon and the 32 digits" in result.stderr
    rotated.log = rotated.folder / "nowhere"
    result = rotated.verify()
    assert result.returncode == 2 and "No such file or directory" in result.stderr
