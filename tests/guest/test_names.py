"""Host names: which are resolved, and what an answer opens."""

import os
import re
import signal
import socket
import struct
import time
from pathlib import Path
from socket import AF_INET, SOCK_DGRAM, SOCK_STREAM

import pytest

from harness.daemon import GATEWAY, program_of, status_of
from harness.names import (AAAA, FORMERR, HTTPS, NAME_SERVER, NOERROR, NXDOMAIN, PTR, RESOLV_CONF,
                           SETTINGS, TXT, NameServer, ask, exchange, name_server, question,
                           read_reply, replaced, settings)
from harness.network import (LISTED, LISTED_6, THIS_HOST, UNLISTED, arrived, connect, new_socket,
                             readable, send, sockaddr)
from harness.probe import OK
from harness.sandbox import make_policy
from harness.syscalls import CLONE_NEWNET
from harness.system import as_root, cgfence, cgfence_json, make_folder, run, wait_until

DB, OTHER_DB = (LISTED, 5432), (UNLISTED, 5432)
MANY = [f"2001:db8:1::{number:x}" for number in range(1, 201)]
HOSTS = {
    "db.test": [LISTED, LISTED_6], "other.test": [UNLISTED], "xn--bcher-kva.test": [LISTED],
    "many.test": MANY, "lan.test": ["10.1.2.3"], "self.test": [THIS_HOST],
    "loop.test": ["127.0.0.1"], "ula.test": ["fd00::1"], "mapped.test": ["::ffff:169.254.0.9"],
    "mixed.test": ["10.1.2.3", LISTED], "short.corp.test": [LISTED],
}


@pytest.fixture(scope="module", autouse=True)
def dns():
    with name_server(HOSTS, f"--address=/wild.test/{LISTED}", "--cname=first.test,second.test",
                     "--cname=second.test,db.test", "--txt-record=db.test,note") as started:
        yield started


def allowing(*rules, **more):
    return {"network": {"allow": list(rules), **more}}


def gateway_pid(daemon):
    pid, = wait_until(lambda: daemon.helpers(GATEWAY), "the gateway")
    return pid


def listeners(kind):
    """The IPv4 sockets of the sandboxes that are running."""
    lines = as_root("ss", "-Hln4", "-u" if kind == SOCK_DGRAM else "-t")
    return [("127.0.0.1", int(port)) for port in re.findall(r"127\.0\.0\.1:(6\d{4})", lines)]


def test_an_answer_opens_only_its_ports_to_only_that_sandbox(sandbox, servers):
    for place in (DB, OTHER_DB, (LISTED, 22), (LISTED_6, 5432)):
        servers.remote(place)
    datagrams = servers.remote(DB, SOCK_DGRAM)
    box, twin = (sandbox("--host", "db.test:5432") for _ in range(2))
    assert connect(box, DB) == "EACCES"
    assert ask(box, "db.test").records == [LISTED]
    assert connect(box, DB) == OK
    assert send(box, DB) == OK and arrived(datagrams, 5)
    assert ask(box, "db.test", AAAA).records == [LISTED_6]
    assert connect(box, (LISTED_6, 5432)) == OK
    assert [connect(box, place) for place in (OTHER_DB, (LISTED, 22))] == ["EACCES"] * 2
    assert connect(twin, DB) == "EACCES"
    denial = box.denial(op="connect", target="db.test:22")
    assert denial["address"] == f"{LISTED}:22"
    assert denial["hint"] == f"cgfence allow {box.name} --host db.test:22"


def test_other_names_never_leave_whichever_server_is_asked(sandbox, dns):
    box = sandbox("--host", "db.test", "--host", f"{NAME_SERVER}:53")
    ways = [{"address": address, "tcp": tcp} for tcp in (False, True)
            for address in (NAME_SERVER, UNLISTED, "127.0.0.53", "2001:db8::3", f"::ffff:{LISTED}")]
    for way in ways:
        assert ask(box, "secret.other.test", **way) == (NXDOMAIN, False, []), way
        assert ask(box, "db.test", **way).records == [LISTED], way
    assert dns.was_asked("db.test") and not dns.was_asked("secret.other.test")

    with new_socket(box, AF_INET, SOCK_DGRAM) as client:
        message, sender = question("db.test"), bytearray(16)
        box.call("sendto", client, message, len(message), 0, *sockaddr((UNLISTED, 53)))
        assert readable(box, client, 30)
        box.call("recvfrom", client, bytearray(512), 512, 0, sender, struct.pack("i", 16))
        assert bytes(sender) == sockaddr((UNLISTED, 53))[0]

    denial = box.denial(op="resolve", target="secret.other.test")
    assert (denial["pid"], denial["comm"], denial["access"]) == (box.pid, "probe", "host")
    assert denial["exe"].endswith("/probe")
    assert cgfence_json("ps")[0]["denials"] == len(ways)
    box.finish()
    assert box.log.refusals(box.name) == len(ways)
    assert box.log.matching(type="stop", sandbox=box.name)[0]["denials"] == len(ways)
    assert "looking up secret.other.test" in box.stderr()


def test_a_sandbox_without_host_rules_is_told_at_once(box, dns):
    assert ask(box, "none.test").code == NXDOMAIN
    assert ask(box, "\x1b[2J\n.test").code == NXDOMAIN
    assert ask(box, "4.2.0.192.in-addr.arpa", PTR).code == NXDOMAIN
    assert ask(box, "app.localhost").records == ["127.0.0.1"]
    assert exchange(box, question("none.test")[:15]).code == FORMERR
    assert [denial["target"] for denial in box.finish()] == ["none.test", r"\027[2j\010.test"]
    assert not dns.was_asked("none.test") and not dns.was_asked("4.2.0.192.in-addr.arpa")


def test_aliases_wildcards_case_and_other_types(sandbox, dns):
    box = sandbox(policy=allowing("First.Test.", "*.wild.test", "Bücher.test", "db.test", "no.test",
                                  deny=["paste.wild.test"]))
    for name in ("first.test", "fIRST.tEST", "a.b.wild.test", "xn--bcher-kva.test"):
        assert ask(box, name).records == [LISTED], name
    assert ask(box, "db.test", TXT).records == [b"\4note"]
    assert ask(box, "db.test", HTTPS) == (NOERROR, False, [])
    assert ask(box, "no.test").code == NXDOMAIN
    refused = ["second.test", "wild.test", "paste.wild.test"]
    assert [ask(box, name).code for name in refused] == [NXDOMAIN] * 3
    denials = box.finish()
    assert [denial["target"] for denial in denials] == refused
    assert denials[2]["rule"] == "deny paste.wild.test"


def test_large_answers_and_rotating_addresses(sandbox, dns, servers, cleanup):
    as_root("ip", "-n", "remote", "route", "add", "local", "198.51.100.0/24", "dev", "lo")
    cleanup.callback(as_root, "ip", "-n", "remote", "route", "del", "local", "198.51.100.0/24")
    as_root("ip", "route", "add", "198.51.100.0/24", "via", NAME_SERVER)
    cleanup.callback(as_root, "ip", "route", "del", "198.51.100.0/24")
    cleanup.callback(dns.change, HOSTS)
    listener = servers.remote(("0.0.0.0", 5432))
    box = sandbox("--host", "many.test:5432", "--host", "turning.test:5432")
    part = ask(box, "many.test", AAAA)
    assert part.truncated and part.records
    assert sorted(ask(box, "many.test", AAAA, tcp=True).records) == sorted(MANY)
    for first in range(1, 201, 25):
        addresses = [f"198.51.100.{number}" for number in range(first, first + 25)]
        dns.change({"turning.test": addresses})
        assert sorted(ask(box, "turning.test").records) == sorted(addresses)
        for address in addresses:
            assert connect(box, (address, 5432)) == OK and arrived(listener, 5)
    time.sleep(1.1)
    assert connect(box, ("198.51.100.1", 5432)) == OK
    assert box.finish() == []


def test_private_addresses_need_saying(sandbox, servers):
    place = servers.local(("127.0.0.1", 5432)).getsockname()
    servers.local(("127.0.0.1", 5433))
    box = sandbox(policy=allowing("*.test:5433", {"host": "loop.test:5432", "private": True}))
    for name in ("lan.test", "self.test"):
        assert ask(box, name).code == NXDOMAIN, name
    for name in ("ula.test", "mapped.test"):
        assert ask(box, name, AAAA).records == [], name
    assert "private: true" in box.denial(op="resolve", target="self.test")["hint"]
    assert ask(box, "mixed.test").records == [LISTED]
    assert connect(box, place) == "EACCES"
    assert ask(box, "loop.test").records == ["127.0.0.1"]
    assert connect(box, place) == OK
    assert connect(box, ("127.0.0.1", 5433)) == "EACCES"


def test_a_denied_address_beats_an_allowed_name(sandbox, servers):
    servers.remote(DB), servers.remote(OTHER_DB)
    box = sandbox(policy=allowing("*.test:5432", deny=[UNLISTED]))
    assert ask(box, "db.test").records and ask(box, "other.test").records
    assert [connect(box, DB), connect(box, OTHER_DB)] == [OK, "EACCES"]
    assert box.denial(target="other.test:5432")["rule"] == f"deny {UNLISTED}"


def test_quic_fails_at_its_first_datagram(sandbox, servers):
    site = servers.remote((LISTED, 443), SOCK_DGRAM)
    box = sandbox("--host", "db.test")
    ask(box, "db.test")
    assert send(box, (LISTED, 443)) == "EACCES"
    with new_socket(box, AF_INET, SOCK_DGRAM) as client:
        assert box.attempt("connect", client, *sockaddr((LISTED, 443))) == OK
        assert box.attempt("write", client, b"x", 1) == "EPERM"
    assert not arrived(site)
    assert "QUIC" in box.denial(op="send", target="db.test:443")["message"]


def test_nobody_else_gets_through_to_a_sandbox_s_listeners(sandbox, outsider):
    box = sandbox("--host", "db.test")
    (udp_listener,), (tcp_listener,) = listeners(SOCK_DGRAM), listeners(SOCK_STREAM)
    neighbour = sandbox("--host", "localhost:*")
    message = question("db.test")
    for probe in (outsider, neighbour):
        with new_socket(probe, AF_INET, SOCK_DGRAM) as client:
            probe.call("sendto", client, message, len(message), 0, *sockaddr(udp_listener))
            assert not readable(probe, client, 0.5)
        with new_socket(probe, AF_INET) as client:
            wait = struct.pack("qq", 0, 300000)
            probe.call("setsockopt", client, socket.SOL_SOCKET, socket.SO_SNDTIMEO, wait, 16)
            assert probe.attempt("connect", client, *sockaddr(tcp_listener)) == "EINPROGRESS"
    assert ask(box, "db.test").records == [LISTED]
    box.enter_namespaces(CLONE_NEWNET)
    assert connect(box, (NAME_SERVER, 53), SOCK_DGRAM) == "EACCES"


def test_the_hosts_file_and_a_changing_resolv_conf(sandbox, servers, cleanup):
    servers.remote(DB), servers.remote(OTHER_DB)
    hosts = Path("/etc/hosts")
    cleanup.enter_context(replaced(hosts, f"{LISTED} Listed.test # note\n{UNLISTED} not.test\n"))
    box = sandbox("--host", "listed.test:5432", "--host", "db.test:81")
    assert [connect(box, DB), connect(box, OTHER_DB)] == [OK, "EACCES"]
    box.denial(target="not.test:5432")
    hosts.write_text(f"{UNLISTED} listed.test\n")
    wait_until(lambda: connect(box, OTHER_DB) == OK, "the new address")
    assert connect(box, DB) == "EACCES"

    assert ask(box, "db.test").records == [LISTED]
    cleanup.enter_context(NameServer({"db.test": [UNLISTED]}, address="127.0.0.53", remote=False))
    cleanup.enter_context(replaced(RESOLV_CONF, "nameserver 127.0.0.53\n"))
    assert ask(box, "db.test", address="127.0.0.53").records == [UNLISTED]


def test_search_domains_and_name_services(workspace, dns, servers, events, cleanup):
    cleanup.enter_context(replaced(
        RESOLV_CONF, f"nameserver {NAME_SERVER}\nsearch corp.test\noptions ndots:5\n"))
    make_folder("/run/nscd", "root")
    nscd = run("nscd", user="root", stdout=None, stderr=None)
    assert nscd.returncode == 0
    cleanup.callback(as_root, "nscd", "--shutdown")
    wait_until(lambda: run("nscd", "-g", user="root").returncode == 0, "nscd")
    resolved = make_folder("/run/systemd/resolve", "root") / "io.systemd.Resolve"
    cleanup.callback(resolved.unlink)
    service = servers.local(str(resolved))
    resolved.chmod(0o666)

    script = ("for name in db.test short hidden.test.; do getent ahostsv4 $name; done; "
              f"socat /dev/null UNIX:{resolved}")
    result = cgfence("run", "--name", "search", "--host", "db.test", "--host", "short", "--",
                     "sh", "-c", script, cwd=workspace)
    assert re.findall(r"(\S+)\s+STREAM (\S+)", result.stdout) == [
        (LISTED, "db.test"), (LISTED, "short")]
    assert not dns.was_asked("hidden.test") and not dns.was_asked("db.test.corp.test")
    assert not arrived(service)
    assert [denial["target"] for denial in events.matching(type="denial", sandbox="search")] == [
        "hidden.test"]


def test_grants_and_reloads_take_addresses_away(sandbox, servers):
    servers.remote(DB), servers.remote(OTHER_DB)
    box = sandbox(policy=allowing("db.test:5432"))
    assert ask(box, "db.test").records and ask(box, "other.test").code == NXDOMAIN
    grant = cgfence("allow", box.name, "--host", "other.test:5432", check=True).stdout.strip()
    assert ask(box, "other.test").records == [UNLISTED] and connect(box, OTHER_DB) == OK
    cgfence("revoke", box.name, grant, check=True)
    assert [connect(box, DB), connect(box, OTHER_DB)] == [OK, "EACCES"]
    make_policy(allowing("other.test:1"), box.policy_file)
    cgfence("reload", check=True)
    assert connect(box, DB) == "EACCES" and ask(box, "db.test").code == NXDOMAIN


def test_a_child_needs_its_parent_s_consent(workspace, dns, events):
    result = cgfence("run", "--name", "outer", "--host", "db.test", "--host", "first.test", "--",
                     "cgfence", "run", "--host", "db.test", "--host", "child.wild.test", "--",
                     "getent", "ahostsv4", "db.test", "child.wild.test", "first.test",
                     cwd=workspace)
    assert re.findall(r"STREAM (\S+)", result.stdout) == ["db.test"], result.stderr
    assert not dns.was_asked("child.wild.test")
    assert events.wait_for(target="child.wild.test")["hint"].startswith("cgfence allow outer ")


def test_audit_mode_reports_and_lets_through(sandbox, servers):
    servers.remote(DB)
    box = sandbox("--audit")
    assert ask(box, "db.test").records == [LISTED] and connect(box, DB) == OK
    assert [(denial["op"], denial["target"], denial["verdict"]) for denial in box.finish()] == [
        ("resolve", "db.test", "would-deny"), ("connect", "db.test:5432", "would-deny")]


def test_the_gateway_has_no_privilege_and_comes_back(sandbox, daemon, outsider, events):
    daemon.restart()
    box = sandbox("--host", "db.test")
    assert ask(box, "db.test").records
    pid = gateway_pid(daemon)
    status = status_of(pid)
    assert set(status["Uid"].split()) == {"2147483646"} and status["NoNewPrivs"] == "1"
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Prm", "Eff", "Bnd", "Amb")} == {0}
    assert Path(f"/proc/{pid}/mem").stat().st_uid == 0
    assert outsider.attempt("kill", pid, 0) == "EPERM"
    os.kill(pid, signal.SIGKILL)
    events.wait_for(type="health", healthy=False)
    assert ask(box, "db.test").records and ask(box, "other.test").code == NXDOMAIN


def test_a_flood_is_counted_and_starves_nobody(sandbox):
    noisy, quiet = sandbox(), sandbox("--host", "db.test")
    with new_socket(noisy, AF_INET) as stalled, new_socket(noisy, AF_INET, SOCK_DGRAM) as client:
        for descriptor in (stalled, client):
            noisy.call("connect", descriptor, *sockaddr((NAME_SERVER, 53)))
        noisy.call("write", stalled, b"\1\0half", 6)
        for number in range(100):
            message = question(f"n{number % 40}.test")
            noisy.call("write", client, message, len(message))
        assert ask(quiet, "db.test").records == [LISTED]
        for _ in range(100):
            assert readable(noisy, client, 30)
            reply = bytearray(512)
            noisy.call("read", client, reply, len(reply))
            assert read_reply(reply).code == NXDOMAIN
    noisy.finish()
    assert noisy.log.refusals(noisy.name) == 100


def test_without_the_daemon_names_fail_and_addresses_lapse(sandbox, daemon, servers):
    servers.remote(DB), servers.remote(OTHER_DB)
    box = sandbox(policy=allowing("db.test:5432", "db.test", "other.test:5432", "localhost:*"))
    ask(box, "db.test")
    with settings(daemon, "address_grace: 3"):
        assert connect(box, DB) == OK
        listener, = listeners(SOCK_DGRAM)
        assert ask(box, "other.test").records and connect(box, OTHER_DB) == OK
        pid = gateway_pid(daemon)
        daemon.kill()
        wait_until(lambda: not program_of(pid) and not listeners(SOCK_DGRAM), "the gateway to end")
        squatter = servers.local(listener, SOCK_DGRAM)
        assert send(box, (NAME_SERVER, 53)) == "ECONNREFUSED" and not arrived(squatter)
        assert connect(box, (LISTED, 443)) == "ECONNREFUSED"
        wait_until(lambda: connect(box, OTHER_DB) == "EACCES", "the address to lapse", 10)
        daemon.start()
        assert ask(box, "other.test").records == [UNLISTED]
        make_policy(allowing("other.test:5432"), box.policy_file)
        cgfence("reload", check=True)
        assert connect(box, DB) == "EACCES"


def test_a_mistake_in_the_settings_stops_the_daemon(daemon):
    daemon.stop()
    with replaced(SETTINGS, "version: 1\nupstream_prox: http://192.0.2.3:3128\n"):
        result = run("cgfenced", user="root")
    assert result.returncode == 1
    assert f"{SETTINGS}:2:1: unknown key `upstream_prox`; did you mean" in result.stderr
