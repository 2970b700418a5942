"""Addresses, ports and protocols."""

import socket
import struct
from socket import AF_INET, AF_INET6, SOCK_DGRAM, SOCK_RAW, SOCK_STREAM
from pathlib import Path

import pytest

from harness.network import (
    IPPROTO_MPTCP, LISTED, LISTED_6, THIS_HOST, THIS_HOST_6, UNLISTED, UNLISTED_6, arrived,
    connect, local_port, msghdr_members, new_socket, readable, send, serve, set_option, sockaddr)
from harness.probe import OK, Struct
from harness.syscalls import CLONE_NEWNET
from harness.system import as_root

PORT = 2222


@pytest.fixture
def online(sandbox):
    return sandbox("--host", f"{LISTED}:{PORT}", "--host", f"[{LISTED_6}]:{PORT}")


@pytest.mark.parametrize("kind, reach", [(SOCK_STREAM, connect), (SOCK_DGRAM, send)],
                         ids=["tcp", "udp"])
def test_only_the_listed_address_and_port(online, servers, kind, reach):
    for listed, unlisted in ((LISTED, UNLISTED), (LISTED_6, UNLISTED_6)):
        for place, verdict in (((listed, PORT), OK), ((listed, PORT + 1), "EACCES"),
                               ((unlisted, PORT), "EACCES")):
            server = servers.remote(place, kind)
            assert reach(online, place) == verdict, place
            assert arrived(server, 5 if verdict == OK else 0.1) == (verdict == OK), place
            assert connect(online, place, kind) == verdict, place
    assert reach(online, (f"::ffff:{LISTED}", PORT)) == OK
    assert reach(online, (f"::ffff:{UNLISTED}", PORT)) == "EACCES"


def test_base_has_no_network(box, outsider, servers):
    servers.remote((LISTED, PORT))
    assert connect(box, (LISTED, PORT)) == "EACCES"
    assert connect(outsider, (LISTED, PORT)) == OK


def test_ranges_ports_and_deny(sandbox):
    box = sandbox(policy={"network": {
        "allow": ["192.0.2.0/25:5432-5433", "192.0.2.200", "192.0.2.201:*", "192.0.2.4:22",
                  "[2001:db8::/48]:443"],
        "deny": ["192.0.2.5:*", "[2001:db8::5]:443"]}})
    verdicts = {
        ("192.0.2.4", 5431): "EACCES", ("192.0.2.4", 5432): OK, ("192.0.2.4", 5433): OK,
        ("192.0.2.4", 5434): "EACCES", ("192.0.2.4", 22): OK, ("192.0.2.3", 22): "EACCES",
        ("192.0.2.127", 5432): OK, ("192.0.2.128", 5432): "EACCES", ("192.0.2.5", 5432): "EACCES",
        ("::ffff:192.0.2.5", 5432): "EACCES", ("192.0.2.200", 80): OK, ("192.0.2.200", 443): OK,
        ("192.0.2.200", 81): "EACCES", ("192.0.2.201", 1): OK, ("192.0.2.201", 65535): OK,
        ("2001:db8:0:ffff::1", 443): OK, ("2001:db8:1::1", 443): "EACCES",
        ("2001:db8::5", 443): "EACCES",
    }
    assert {place: connect(box, place, SOCK_DGRAM) for place in verdicts} == verdicts


def test_each_sandbox_has_its_own_destinations(sandbox):
    boxes = {host: sandbox("--host", f"{host}:{PORT}") for host in (LISTED, UNLISTED)}
    for own, box in boxes.items():
        for host in boxes:
            assert send(box, (host, PORT)) == (OK if host == own else "EACCES")


def test_tcp_fast_open(online, servers):
    for host, verdict in ((LISTED, OK), (UNLISTED, "EACCES")):
        server = servers.remote((host, PORT))
        assert send(online, (host, PORT), SOCK_STREAM, socket.MSG_FASTOPEN) == verdict
        assert arrived(server) == (verdict == OK)


def test_a_connected_socket_sends_nowhere_else(online, servers):
    servers.remote((LISTED, PORT), SOCK_DGRAM)
    with new_socket(online, AF_INET, SOCK_DGRAM) as udp:
        online.call("connect", udp, *sockaddr((LISTED, PORT)))
        assert online.attempt("write", udp, b"x", 1) == OK
        assert online.attempt("sendto", udp, b"x", 1, 0, *sockaddr((UNLISTED, PORT))) == "EACCES"
        assert online.attempt("connect", udp, bytes(16), 16) == OK, "disconnecting is allowed"


def test_mislabelled_addresses(online):
    for family, label in ((AF_INET, socket.AF_UNSPEC), (AF_INET6, AF_INET)):
        for host, verdict in ((LISTED, OK), (UNLISTED, "EACCES")):
            with new_socket(online, family, SOCK_DGRAM) as udp:
                assert online.attempt("sendto", udp, b"x", 1, 0,
                                      *sockaddr((host, PORT), label)) == verdict


def test_sendmmsg_judges_each_destination(online, servers):
    listed, unlisted = (servers.remote((host, PORT), SOCK_DGRAM) for host in (LISTED, UNLISTED))
    members = [member for host in (LISTED, LISTED, UNLISTED, UNLISTED)
               for member in (*msghdr_members((host, PORT)), 0)]
    with new_socket(online, AF_INET, SOCK_DGRAM) as udp:
        assert online.call("sendmmsg", udp, Struct("32Q", *members), 4, 0) == 2
    assert arrived(listed, 5) and not arrived(unlisted)


def segment_routing_header(first_hop):
    return struct.pack("6B2x16x16s", 0, 4, 4, 1, 1, 0, socket.inet_pton(AF_INET6, first_hop))


def test_routing_headers(online, outsider):
    header = segment_routing_header(UNLISTED_6)
    for probe, verdict in ((online, "EPERM"), (outsider, OK)):
        with new_socket(probe, AF_INET6, SOCK_DGRAM) as udp:
            assert set_option(probe, udp, socket.IPPROTO_IPV6, socket.IPV6_RTHDR, header) == verdict
            assert set_option(probe, udp, socket.IPPROTO_IPV6, socket.IPV6_V6ONLY) == OK


def test_a_routing_header_in_a_control_message(online, servers):
    detour = servers.remote((UNLISTED_6, PORT), SOCK_DGRAM)
    header = segment_routing_header(UNLISTED_6)
    control = struct.pack("Qii", 16 + len(header), socket.IPPROTO_IPV6, socket.IPV6_RTHDR) + header
    plain = msghdr_members((LISTED_6, PORT))
    with new_socket(online, AF_INET6, SOCK_DGRAM) as udp:
        assert online.attempt("sendmsg", udp, Struct("7Q", *plain[:4], control, len(control), 0),
                              0) in ("EPERM", "EINVAL")
        assert online.attempt("sendmsg", udp, Struct("7Q", *plain), 0) == OK
    assert not arrived(detour)


def test_multicast_and_broadcast(online, outsider):
    membership = socket.inet_aton("239.1.2.3") + socket.inet_aton(THIS_HOST)
    for probe, joining, sending in ((online, "EPERM", "EACCES"), (outsider, OK, OK)):
        with new_socket(probe, AF_INET, SOCK_DGRAM) as udp:
            assert set_option(probe, udp, socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                              membership) == joining
            assert set_option(probe, udp, socket.SOL_SOCKET, socket.SO_BROADCAST) == OK
            assert probe.attempt("sendto", udp, b"x", 1, 0,
                                 *sockaddr(("192.0.2.255", PORT))) == sending


def test_other_families_and_protocols(sandbox, unconfined):
    """Root is the user here, so that only cgfence stands in the way."""
    as_root("modprobe", "-a", "sctp", "vsock")
    Path("/proc/sys/net/ipv4/ping_group_range").write_text("0 2000")
    refused = {
        "raw": (AF_INET, SOCK_RAW, socket.IPPROTO_UDP),
        "raw 6": (AF_INET6, SOCK_RAW, socket.IPPROTO_TCP),
        "packet": (socket.AF_PACKET, SOCK_RAW, 0),
        "old packet": (AF_INET, 10, 0),
        "ICMP": (AF_INET, SOCK_DGRAM, socket.IPPROTO_ICMP),
        "ICMP 6": (AF_INET6, SOCK_DGRAM, socket.IPPROTO_ICMPV6),
        "SCTP": (AF_INET, SOCK_STREAM, socket.IPPROTO_SCTP),
        "SCTP by type": (AF_INET, socket.SOCK_SEQPACKET, 0),
        "UDP-Lite": (AF_INET, SOCK_DGRAM, socket.IPPROTO_UDPLITE),
        "MPTCP": (AF_INET, SOCK_STREAM, IPPROTO_MPTCP),
        "vsock": (socket.AF_VSOCK, SOCK_STREAM, 0),
    }
    allowed = [(AF_INET, SOCK_STREAM, socket.IPPROTO_TCP), (AF_INET6, SOCK_DGRAM, 0),
               (socket.AF_UNIX, SOCK_DGRAM, 0), (socket.AF_NETLINK, SOCK_RAW, 0)]
    box, free = sandbox(user="root"), unconfined(user="root")
    for probe, verdict in ((box, "EACCES"), (free, OK)):
        for call in (probe.attempt, probe.attempt_32):
            seen = {name: call("socket", *kind) for name, kind in refused.items()}
            if probe is free and seen["UDP-Lite"] == "EPROTONOSUPPORT":  # newer kernels drop it
                del seen["UDP-Lite"]
            assert seen == dict.fromkeys(seen, verdict)
            assert [call("socket", *kind) for kind in allowed] == [OK] * len(allowed)


THIS_MACHINE = [("127.0.0.1", "127.0.0.1"), ("0.0.0.0", "127.9.9.9"), ("0.0.0.0", "0.0.0.0"),
                ("::1", "::1"), ("::", "::"), ("::", "127.0.0.1"),
                ("127.0.0.1", "::ffff:127.0.0.1"), ("127.0.0.1", "::ffff:0.0.0.0")]


def test_loopback_services(box, sandbox, outsider):
    neighbour = sandbox()
    for bound, asked in THIS_MACHINE:
        for owner, verdict in ((outsider, "EACCES"), (neighbour, "EACCES"), (box, OK)):
            _, (_, port) = serve(owner, (bound, 0))
            assert connect(box, (asked, port)) == verdict, (bound, asked)


def test_loopback_datagrams(box, outsider):
    for bound, asked in THIS_MACHINE:
        for owner, verdict in ((outsider, "EACCES"), (box, OK)):
            server, (_, port) = serve(owner, (bound, 0), SOCK_DGRAM)
            assert send(box, (asked, port)) == verdict, (bound, asked)
            assert readable(owner, server, 5 if verdict == OK else 0) == (verdict == OK)


def test_this_machine_s_outer_address(box, outsider):
    for bound, asked in (("0.0.0.0", THIS_HOST), ("::", THIS_HOST_6)):
        _, (_, port) = serve(outsider, (bound, 0))
        assert connect(box, (asked, port)) == "EACCES"
        assert connect(outsider, (asked, port)) == OK


def test_a_listed_loopback_service(sandbox, servers):
    box = sandbox("--host", "localhost:5432")
    for host in ("127.0.0.1", "::1"):
        for port, verdict in ((5432, OK), (5433, "EACCES")):
            servers.local((host, port))
            assert connect(box, (host, port)) == verdict


def test_a_closed_loopback_port_is_no_denial(box):
    assert connect(box, ("127.0.0.1", 4999)) == "ECONNREFUSED"
    assert box.finish() == []


def test_a_port_is_not_owned_beside_or_after_an_outsider(box, outsider):
    own, (_, port) = serve(box, ("127.0.0.2", 0))
    serve(outsider, ("127.0.0.1", port))
    assert connect(box, ("127.0.0.1", port)) == "EACCES"
    assert connect(box, ("127.0.0.2", port)) == OK
    box.call("close", own)
    serve(outsider, ("127.0.0.2", port))
    assert connect(box, ("127.0.0.2", port)) == "EACCES"


def test_a_socket_connected_before_the_outsider_came(box, outsider):
    own, place = serve(box, ("127.0.0.1", 0), SOCK_DGRAM)
    with new_socket(box, AF_INET, SOCK_DGRAM) as udp:
        box.call("connect", udp, *sockaddr(place))
        box.call("write", udp, b"x", 1)
        assert readable(box, own, 5)
        box.call("close", own)
        theirs, _ = serve(outsider, place, SOCK_DGRAM)
        box.raw("write", udp, b"x", 1)
        assert not readable(outsider, theirs, 0.3)


@pytest.mark.parametrize("kind", [SOCK_STREAM, SOCK_DGRAM], ids=["tcp", "udp"])
def test_an_outsider_s_port_cannot_be_shared(box, outsider, kind):
    def share(probe, port):
        descriptor = probe.call("socket", AF_INET, kind, 0)
        assert set_option(probe, descriptor, socket.SOL_SOCKET, socket.SO_REUSEPORT) == OK
        verdict = probe.attempt("bind", descriptor, *sockaddr(("127.0.0.1", port)))
        if verdict == OK and kind == SOCK_STREAM:
            probe.call("listen", descriptor, 1)
        return verdict

    assert share(outsider, 4100) == share(box, 4101) == share(box, 4101) == OK
    assert share(box, 4100) == "EACCES"


def answers(servers, place, remote):
    client = servers.socket(AF_INET6 if ":" in place[0] else AF_INET, SOCK_STREAM, remote)
    client.settimeout(0.7)
    return client.connect_ex(place) == 0


def test_a_server_inside_is_for_this_machine_unless_listed(sandbox, servers):
    box = sandbox(policy={"network": {"listen": [8080]}})
    for port in (8080, 8081):
        serve(box, ("::", port))
        assert answers(servers, ("127.0.0.1", port), remote=False)
        for host in (THIS_HOST, THIS_HOST_6):
            assert answers(servers, (host, port), remote=True) == (port == 8080), (host, port)


def test_a_server_that_never_called_bind(box, servers):
    with new_socket(box, AF_INET) as tcp:
        box.call("listen", tcp, 4)
        assert not answers(servers, (THIS_HOST, local_port(box, tcp)), remote=True)
        assert answers(servers, ("127.0.0.1", local_port(box, tcp)), remote=False)


def test_datagrams_from_other_machines(sandbox, servers):
    box = sandbox(policy={"network": {"listen": [8080], "allow": [f"{LISTED}:{PORT}"]}})
    peer, stranger = (servers.remote((host, PORT), SOCK_DGRAM) for host in (LISTED, UNLISTED))
    public, private = (serve(box, ("0.0.0.0", port), SOCK_DGRAM)[0] for port in (8080, 8081))
    for port in (8081, 8080):
        stranger.sendto(b"x", (THIS_HOST, port))
    assert readable(box, public, 5) and not readable(box, private, 0.2)
    box.call("sendto", private, b"x", 1, 0, *sockaddr((LISTED, PORT)))
    peer.sendto(*peer.recvfrom(8))
    assert readable(box, private, 5), "a listed peer's reply arrives"


def test_loopback_in_a_network_namespace_made_inside(box):
    box.enter_namespaces(CLONE_NEWNET)
    with new_socket(box, AF_INET, SOCK_DGRAM) as control:
        set_flags, up = 0x8914, 1
        box.call("ioctl", control, set_flags, struct.pack("16sH22x", b"lo", up))
    assert connect(box, serve(box, ("127.0.0.1", 0))[1]) == OK
    assert connect(box, (LISTED, PORT)) == "EACCES"
