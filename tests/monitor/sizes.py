"""Prints the bytes that a denial takes in each place. `make monitor-sizes` runs it."""

import gzip
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness.collectors import Nginx, Rsyslog, fetch, free_port
from machine import Machine, denial

EVENTS = 2000


def denial_of(path, pid):
    target = f"/home/dev/{path.relative_to('/usr')}"
    return denial(target, pid=pid, rule="default", access="read",
                  message=f"Blocked: reading ~/{path.relative_to('/usr')}, because no rule of the "
                          "policy allows it.",
                  hint=f"cgfence allow fix-42 --read {target}")


def measure(cleanup, folder, events, form):
    syslog = Rsyslog(cleanup, folder / "syslog", "tcp")
    servers = {"webhook": Nginx(cleanup, folder / "webhook"),
               "otlp, gzip": Nginx(cleanup, folder / "otlp", "otlp")}
    port = free_port()
    sinks = [each.sink | {"format": form} for each in (syslog, *servers.values())]
    host = Machine(cleanup, folder / "machine", *sinks, metrics={"listen": port})

    def received():
        return {name: sum(each["bytes"] for each in server.requests())
                for name, server in servers.items()}

    def deliver(batch):
        newest = max(map(host.publish, batch))
        for index in range(len(sinks)):
            host.await_position(newest, f"s{index}")
        return received()

    alone, total = deliver(events[:1]), deliver(events[1:])
    header = len("1000 <84>1 2026-12-25T08:30:00.123456Z dev-17 cgfence - denial - ")
    print(form, "syslog:", header + sum(len(each["text"]) for each in syslog.messages()) // EVENTS)
    for name in servers:
        print(f"{form} {name}: {total[name] // EVENTS} in batches, {alone[name]} alone")
    return (host.log / "events.jsonl").read_bytes(), fetch(port, "/metrics")


def main():
    paths = random.Random(1).sample(sorted(Path("/usr/include").rglob("*.h")), EVENTS)
    events = [denial_of(path, 4000 + index) for index, path in enumerate(paths)]
    for form in "native", "ocsf":
        with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
            log, metrics = measure(cleanup, Path(folder), events, form)
    print(f"log: {len(log) // EVENTS}, compressed {len(gzip.compress(log, 6)) // EVENTS}")
    series = [line for line in metrics.splitlines() if not line.startswith("#")]
    print(f"a scrape with three sinks: {len(metrics)} bytes, {len(series)} series")


if __name__ == "__main__":
    main()
