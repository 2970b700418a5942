// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Where a sandbox's own sockets may be aimed. These cgroup programs give the system call its prompt
 * answer; packets.bpf.c checks loopback again as each packet leaves, in case a port changes hands.
 */
#include "net/redirect.h"

#define PASS 1

/* bpf_set_retval(), whose own prototype would let the compiler drop the sign's upper half. */
static long (*const set_return_value)(long value) = (void *)BPF_FUNC_set_retval;

static __always_inline int answer(int verdict)
{
	if (!verdict)
		return PASS;
	set_return_value(proven_errno(verdict));
	return 0;
}

static __always_inline struct redirect *make_redirect(struct bpf_sock_addr *call)
{
	return bpf_sk_storage_get(&redirects, call->sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

/* Changes `to`. While the daemon is down there is no listener, and the call fails. */
static __always_inline int lead_to_listener(struct bpf_sock_addr *call, __u32 handle, __u32 port,
					    struct endpoint *to)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	const struct endpoint anywhere = { 0 };
	const struct endpoint listener = listener_at(to, port);

	if (!is_listener(handle, find_receiver(call, call->protocol, &anywhere, &listener),
			 listener_for(call->protocol, to)))
		return -ECONNREFUSED;
	struct redirect *redirect = make_redirect(call);
	if (!redirect)
		return -ENOMEM;
	redirect->orig_dst.destination = *to;
	redirect->orig_dst.pid = BPF_CORE_READ(task, tgid);
	bpf_core_read(redirect->orig_dst.comm, sizeof(redirect->orig_dst.comm), &task->comm);
	redirect->listener_port = port;
	*to = listener;
	return 0;
}

/* getaddrinfo() connects to each address to sort them, and sends nothing. */
static __always_inline int connect_on_trust(struct bpf_sock_addr *call)
{
	struct redirect *redirect = make_redirect(call);

	if (!redirect)
		return -ENOMEM;
	redirect->on_trust = 1;
	return 0;
}

/* An address that only an auditing layer denies still goes through the gateway of the others. */
__noinline int report_on_the_way(__u32 handle, const struct endpoint *to, __u32 op)
{
	if (!to)
		return -EACCES;
	const struct report report = {
		.refusal = { .op = op, .target_kind = TARGET_ENDPOINT, .endpoint = *to },
		.handle = handle,
		.enforced_ok = true,
	};

	return refuse(&report, -EACCES);
}

/* A TCP socket can be read without a call for each step. */
static __always_inline __u32 sandbox_of_call(const struct bpf_sock_addr *call)
{
	const struct sock *tcp = (const struct sock *)bpf_skc_to_tcp_sock(call->sk);
	const int handle = tcp ? ask_member_cache(tcp->sk_cgrp_data.cgroup->kn->id) : 0;

	return handle > 0 ? handle : sandbox_of_socket(address_of(call->sk));
}

static __always_inline int judge_destination(struct bpf_sock_addr *call, struct endpoint *to,
					     __u32 op)
{
	const struct endpoint anywhere = { 0 };
	const __u32 handle = sandbox_of_call(call);
	const bool is_tcp = call->protocol == IPPROTO_TCP;
	const bool is_loopback = endpoint_is_loopback(to);

	if (!handle)
		return 0;
	/* An IPv6 socket connected to an IPv4 listener names it again with each datagram. */
	if (op == OP_SEND && leads_to(bpf_sk_storage_get(&redirects, call->sk, NULL, 0), to))
		return 0;
	const address_t receiver =
		is_loopback ? find_receiver(call, call->protocol, &anywhere, to) : 0;
	if (receiver && !is_outsiders(receiver, handle))
		return 0;
	const int verdict = listed_verdict(handle, to);
	if (verdict == PORT_ALLOW && to->port != PORT_DNS)
		return 0;
	const __u32 listener =
		listener_port(handle, address_of(call->sk), listener_for(call->protocol, to));
	if (listener && to->port == PORT_DNS)
		return lead_to_listener(call, handle, listener, to);
	if (verdict == PORT_ALLOW)
		return 0;
	const int port_action = listener ? port_action_to(handle, to) : -ENOENT;
	if (!verdict && port_action == PORT_ACTION_DIRECT)
		return 0;
	if (port_action == PORT_ACTION_GATEWAY && is_tcp &&
	    (!verdict || !enforced_verdict(handle, to)))
		return verdict && report_on_the_way(handle, to, op)
			       ? -EACCES
			       : lead_to_listener(call, handle, listener, to);
	/* No SYN may leave: NAT could take it to a container, or a listener appear meanwhile. */
	if (is_loopback && !receiver)
		return is_tcp ? -ECONNREFUSED : 0;
	if (!verdict && is_caller(bpf_sk_storage_get(&callers, call->sk, NULL, 0), to))
		return 0;
	if (port_action >= 0 && !is_tcp && op == OP_CONNECT)
		return connect_on_trust(call);
	return refuse_endpoint(handle, to, op,
			       verdict                              ? CAUSE_RULES
			       : port_action == PORT_ACTION_GATEWAY ? CAUSE_QUIC
			       : is_loopback                        ? CAUSE_OUTSIDERS_SERVICE
								    : CAUSE_RULES,
			       -EACCES);
}

/* The kernel would send 0.0.0.0 to whatever the socket is bound to, so it is pinned to loopback. */
static __always_inline int guard_ipv4(struct bpf_sock_addr *call, __u32 op)
{
	struct endpoint to = read_ipv4(call);

	endpoint_resolve_unspecified(&to);
	const int verdict = judge_destination(call, &to, op);
	write_ipv4(call, &to);
	return answer(verdict);
}

static __always_inline int guard_ipv6(struct bpf_sock_addr *call, __u32 op)
{
	struct endpoint to = read_ipv6(call);

	endpoint_resolve_unspecified(&to);
	const int verdict = judge_destination(call, &to, op);
	write_ipv6(call, &to);
	return answer(verdict);
}

SEC("cgroup/connect4")
int cgf_connect4(struct bpf_sock_addr *call)
{
	return guard_ipv4(call, OP_CONNECT);
}

SEC("cgroup/connect6")
int cgf_connect6(struct bpf_sock_addr *call)
{
	return guard_ipv6(call, OP_CONNECT);
}

SEC("cgroup/sendmsg4")
int cgf_sendmsg4(struct bpf_sock_addr *call)
{
	return guard_ipv4(call, OP_SEND);
}

SEC("cgroup/sendmsg6")
int cgf_sendmsg6(struct bpf_sock_addr *call)
{
	return guard_ipv6(call, OP_SEND);
}

__noinline int port_sharing(address_t address, __u32 protocol)
{
	const struct sock_common *sock = AS(sock_common, address);

	return (int)(BPF_CORE_READ_BITFIELD_PROBED(sock, skc_reuseport) |
		     (protocol == IPPROTO_UDP && BPF_CORE_READ_BITFIELD_PROBED(sock, skc_reuse))
			     << 1);
}

/*
 * Sharing an outsider's port would take its clients. Where the port cannot be shared, the kernel's
 * own EADDRINUSE is left to answer, since servers then try the next one.
 */
static __always_inline int judge_bind(struct bpf_sock_addr *call, struct endpoint at)
{
	const struct endpoint anywhere = { 0 };
	const address_t own = address_of(call->sk);
	const int sharing = port_sharing(own, call->protocol);

	if (!at.port || !sharing)
		return 0;
	endpoint_resolve_unspecified(&at);
	const __u32 handle = sandbox_of_socket(own);
	const address_t holder = find_receiver(call, call->protocol, &anywhere, &at);
	if (!handle || !is_outsiders(holder, handle) ||
	    !(sharing & port_sharing(holder, call->protocol)))
		return 0;
	return refuse_endpoint(handle, &at, OP_LISTEN, CAUSE_OUTSIDERS_PORT, -EACCES);
}

SEC("cgroup/bind4")
int cgf_bind4(struct bpf_sock_addr *call)
{
	return answer(judge_bind(call, read_ipv4(call)));
}

SEC("cgroup/bind6")
int cgf_bind6(struct bpf_sock_addr *call)
{
	const struct endpoint at = read_ipv6(call);
	const int verdict = judge_bind(call, at);

	/* :: takes IPv4 too. */
	if (verdict || (at.address[0] | at.address[1] | at.address[2] | at.address[3]))
		return answer(verdict);
	return answer(judge_bind(call, ipv4_endpoint(0, call->user_port)));
}
