// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The packets of a sandbox's sockets: who may reach its servers, and a last look at what leaves. */
#include "net/redirect.h"

#define PASS 1
#define DROP 0
#define LOOPBACK_INTERFACE 1
#define ETH_P_IP 0x0800
#define IPPROTO_ROUTING 43
/* Rides on a sandbox's own loopback packets, whose source address it is free to forge. */
#define OWN_PACKET_PRIORITY 0x63676600

struct packet {
	struct endpoint from, to;
	__u32 protocol;
};

/* Ports are read only if TCP or UDP follows the first header directly. */
static __always_inline void read_packet(struct __sk_buff *buffer, struct packet *ret)
{
	struct {
		__u32 words[10];
	} header = { 0 };
	const __u8 *bytes = (const __u8 *)header.words;
	__u16 ports[2] = { 0 };

	if (buffer->protocol == bpf_htons(ETH_P_IP)) {
		bpf_skb_load_bytes_relative(buffer, 0, &header, 20, BPF_HDR_START_NET);
		bpf_skb_load_bytes_relative(buffer, (bytes[0] & 0xf) * 4, ports, sizeof(ports),
					    BPF_HDR_START_NET);
		ret->protocol = bytes[9];
		ret->from = ipv4_endpoint(header.words[3], ports[0]);
		ret->to = ipv4_endpoint(header.words[4], ports[1]);
		return;
	}
	bpf_skb_load_bytes_relative(buffer, 0, &header, sizeof(header), BPF_HDR_START_NET);
	ret->protocol = bytes[6];
	if (ret->protocol == IPPROTO_TCP || ret->protocol == IPPROTO_UDP)
		bpf_skb_load_bytes_relative(buffer, sizeof(header), ports, sizeof(ports),
					    BPF_HDR_START_NET);
	__builtin_memcpy(ret->from.address, &header.words[2], sizeof(ret->from.address));
	__builtin_memcpy(ret->to.address, &header.words[6], sizeof(ret->to.address));
	ret->from.port = bpf_ntohs(ports[0]);
	ret->to.port = bpf_ntohs(ports[1]);
}

static __always_inline struct bpf_sock *full_socket(struct __sk_buff *buffer)
{
	struct bpf_sock *sock = buffer->sk;

	return sock ? bpf_sk_fullsock(sock) : NULL;
}

__noinline int listens_on(__u32 handle, __u32 port, __u32 in_enforced_table)
{
	struct table table;

	return (in_enforced_table ? open_enforced_table(handle, &table)
				  : open_table(handle, &table)) &&
	       match_listen(&table, port);
}

/* A packet may be handled on behalf of any task, so none is named. */
__noinline int refuse_packet(__u32 handle, const struct endpoint *peer, __u32 cause,
			     __u32 local_port, __u32 enforced_ok)
{
	struct report report = {
		.refusal = { .op = cause == CAUSE_NOT_LISTENING ? OP_LISTEN : OP_SEND,
			     .cause = cause,
			     .target_kind = TARGET_ENDPOINT,
			     .number = local_port },
		.handle = handle,
		.anonymous = 1,
		.enforced_ok = enforced_ok,
	};

	if (peer)
		report.refusal.endpoint = *peer;
	return refuse(&report, -EACCES);
}

static __always_inline bool is_open(__u32 handle, int verdict, const struct endpoint *peer)
{
	return verdict == PORT_ALLOW ||
	       (!verdict && port_action_to(handle, peer) == PORT_ACTION_DIRECT);
}

static __always_inline int send_to_listener(struct __sk_buff *buffer, struct bpf_sock *sock,
					    const struct redirect *redirect,
					    const struct endpoint *to, __u32 from_port)
{
	const struct endpoint anywhere = { 0 };
	const __u32 handle = sandbox_of_socket(address_of(sock));
	const __u32 listener = listener_for(sock->protocol, to);
	const struct orig_dst_key key = { handle, listener, orig_dst_port(listener, from_port) };
	const struct orig_dst orig_dst = redirect->orig_dst;

	if (!is_listener(handle, find_receiver(buffer, sock->protocol, &anywhere, to), listener) ||
	    bpf_map_update_elem(&orig_dsts, &key, &orig_dst, BPF_ANY))
		return DROP;
	buffer->priority = LISTENER_PRIORITY;
	return PASS;
}

/* Refusing the first datagram makes a QUIC client fall back to TCP at once. */
__noinline int judge_on_trust(__u32 handle, const struct endpoint *to)
{
	const int verdict = listed_verdict(handle, to);

	if (!handle || is_open(handle, verdict, to))
		return 0;
	const bool is_web = !verdict && port_action_to(handle, to) == PORT_ACTION_GATEWAY;
	return refuse_endpoint(handle, to, OP_SEND, is_web ? CAUSE_QUIC : CAUSE_RULES, -EACCES);
}

static __always_inline int judge_leaving(struct __sk_buff *buffer, struct bpf_sock *sock,
					 struct packet *packet)
{
	const __u32 handle = sandbox_of_socket(address_of(sock));

	if (!handle)
		return 0;
	/* sendmsg() can add a routing header, or pick an interface for 127.0.0.0/8, as control
	 * data. */
	if (packet->protocol == IPPROTO_ROUTING || buffer->ifindex != LOOPBACK_INTERFACE)
		return refuse_packet(handle, &packet->to, CAUSE_ROUTING_HEADER, 0, false);
	const int verdict = listed_verdict(handle, &packet->to);
	if (is_open(handle, verdict, &packet->to))
		return 0;
	if (sock->protocol == IPPROTO_TCP)
		packet->from.port = 0; /* the listener, not what is left of an earlier connection */
	if (packet->to.port &&
	    !is_outsiders(find_receiver(buffer, sock->protocol, &packet->from, &packet->to),
			  handle))
		return 0;
	if (!verdict && is_caller(bpf_sk_storage_get(&callers, sock, NULL, 0), &packet->to))
		return 0;
	return refuse_packet(handle, &packet->to, CAUSE_OUTSIDERS_SERVICE, 0,
			     tolerates_endpoint(handle, &packet->to));
}

static __always_inline int egress(struct __sk_buff *buffer)
{
	struct bpf_sock *sock = full_socket(buffer);
	struct packet packet;

	if (!sock || (sock->protocol == IPPROTO_TCP && sock->state != BPF_TCP_SYN_SENT))
		return PASS;
	/* connect() has judged this one, and there is no routing header in IPv4. */
	if (sock->protocol == IPPROTO_TCP && sock->family == AF_INET &&
	    buffer->ifindex != LOOPBACK_INTERFACE && bpf_ntohl(sock->dst_ip4) >> 24 != 127)
		return PASS;
	read_packet(buffer, &packet);
	if (buffer->ifindex == LOOPBACK_INTERFACE)
		buffer->priority = OWN_PACKET_PRIORITY;
	const struct redirect *redirect = bpf_sk_storage_get(&redirects, sock, NULL, 0);
	if (packet.protocol != IPPROTO_ROUTING && !endpoint_is_loopback(&packet.to))
		return redirect && redirect->on_trust &&
				       judge_on_trust(sandbox_of_socket(address_of(sock)),
						      &packet.to)
			       ? DROP
			       : PASS;
	if (buffer->ifindex == LOOPBACK_INTERFACE && leads_to(redirect, &packet.to))
		return send_to_listener(buffer, sock, redirect, &packet.to, packet.from.port);
	return judge_leaving(buffer, sock, &packet) ? DROP : PASS;
}

static __always_inline void remember_caller(struct bpf_sock *sock, const struct endpoint *caller)
{
	struct udp_callers *known =
		bpf_sk_storage_get(&callers, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	__u64 hash = 0;
	const __u32 slot = bounded_caller_slot(caller, &hash);

	if (known)
		known->hashes[slot] = hash;
}

/* A socket with a peer was judged when it got that peer; only servers are left. */
static __always_inline int ingress(struct __sk_buff *buffer)
{
	struct bpf_sock *sock = full_socket(buffer);
	struct packet packet;

	if (!sock ||
	    sock->state != (sock->protocol == IPPROTO_TCP ? BPF_TCP_LISTEN : BPF_TCP_CLOSE))
		return PASS;
	const bool is_udp = sock->protocol == IPPROTO_UDP;
	const bool is_local = buffer->ingress_ifindex == LOOPBACK_INTERFACE;
	if (is_local && (!is_udp || buffer->priority == OWN_PACKET_PRIORITY))
		return PASS;
	const __u32 handle = sandbox_of_socket(address_of(sock));
	if (!handle)
		return PASS;
	read_packet(buffer, &packet);
	if (is_local || listens_on(handle, sock->src_port, false)) {
		if (is_udp)
			remember_caller(sock, &packet.from);
		return PASS;
	}
	if (is_udp && is_open(handle, listed_verdict(handle, &packet.from), &packet.from))
		return PASS;
	const bool may_serve = listens_on(handle, sock->src_port, true);
	const bool enforced_ok = may_serve || (is_udp && tolerates_endpoint(handle, &packet.from));
	if (may_serve && is_udp)
		remember_caller(sock, &packet.from);
	/* The caller's port differs each time, and would keep repeats from being merged. */
	packet.from.port = 0;
	return refuse_packet(handle, &packet.from, CAUSE_NOT_LISTENING, sock->src_port, enforced_ok)
		       ? DROP
		       : PASS;
}

/* The compiler may return a call's result where it knows that to be 1, which 6.1 cannot follow. */
static __always_inline int pass_or_drop(__u64 verdict)
{
	barrier_var(verdict);
	return verdict & PASS;
}

SEC("cgroup_skb/egress")
int cgf_egress(struct __sk_buff *buffer)
{
	return pass_or_drop(egress(buffer));
}

SEC("cgroup_skb/ingress")
int cgf_ingress(struct __sk_buff *buffer)
{
	return pass_or_drop(ingress(buffer));
}
