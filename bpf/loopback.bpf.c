// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * A sandbox's own loopback ports. These cgroup programs give the system call its prompt answer;
 * packets.bpf.c checks again as each packet leaves, in case the port has changed hands.
 */
#include "loopback.h"

#define PASS 1

static __always_inline int answer(int verdict)
{
	if (!verdict)
		return PASS;
	bpf_set_retval(verdict);
	return 0;
}

static __always_inline struct endpoint read_ipv4(const struct bpf_sock_addr *call)
{
	return ipv4_endpoint(call->user_ip4, call->user_port);
}

static __always_inline struct endpoint read_ipv6(const volatile struct bpf_sock_addr *call)
{
	return (struct endpoint){ { call->user_ip6[0], call->user_ip6[1], call->user_ip6[2],
				    call->user_ip6[3] },
				  bpf_ntohs(call->user_port) };
}

static __always_inline int judge_loopback(struct bpf_sock_addr *call, const struct endpoint *to,
					  __u32 op)
{
	const struct endpoint anywhere = { 0 };

	if (!endpoint_is_loopback(to))
		return 0;
	const __u32 handle = sandbox_of_socket(address_of(call->sk));
	const int verdict = listed_verdict(handle, to);
	if (!handle || verdict == PORT_ALLOW)
		return 0;
	const address_t receiver = find_receiver(call, call->protocol, &anywhere, to);
	/* No SYN may leave: a NAT rule could take it to a container, or a listener appear
	 * meanwhile. */
	if (!receiver)
		return call->protocol == IPPROTO_TCP ? -ECONNREFUSED : 0;
	if (!is_outsiders(receiver, handle) ||
	    (!verdict && is_caller(bpf_sk_storage_get(&callers, call->sk, NULL, 0), to)))
		return 0;
	return refuse_endpoint(handle, to, op, verdict ? CAUSE_RULES : CAUSE_OUTSIDERS_SERVICE,
			       -EACCES);
}

/* The kernel would send 0.0.0.0 to whatever the socket is bound to, so it is pinned to loopback. */
static __always_inline int guard_ipv4(struct bpf_sock_addr *call, __u32 op)
{
	struct endpoint to = read_ipv4(call);

	if (to.port && endpoint_resolve_unspecified(&to))
		call->user_ip4 = to.address[3];
	return answer(judge_loopback(call, &to, op));
}

static __always_inline int guard_ipv6(struct bpf_sock_addr *call, __u32 op)
{
	struct endpoint to = read_ipv6(call);

	if (to.port && endpoint_resolve_unspecified(&to))
		call->user_ip6[3] = to.address[3];
	return answer(judge_loopback(call, &to, op));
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
