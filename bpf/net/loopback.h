/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finding the socket behind a local port, which cgroup programs can do and LSM programs cannot. */
#pragma once

#include "net/network.h"

/* Its address, or 0. `from` picks among UDP sockets that are connected or share a port. */
static __always_inline address_t find_receiver(void *context, __u32 protocol,
					       const struct endpoint *from,
					       const struct endpoint *to)
{
	struct bpf_sock_tuple tuple = { 0 };
	struct bpf_sock *found;

	if (endpoint_is_ipv4(to)) {
		tuple.ipv4.saddr = from->address[3];
		tuple.ipv4.daddr = to->address[3];
		tuple.ipv4.sport = bpf_htons(from->port);
		tuple.ipv4.dport = bpf_htons(to->port);
	} else {
		__builtin_memcpy(tuple.ipv6.saddr, from->address, sizeof(from->address));
		__builtin_memcpy(tuple.ipv6.daddr, to->address, sizeof(to->address));
		tuple.ipv6.sport = bpf_htons(from->port);
		tuple.ipv6.dport = bpf_htons(to->port);
	}
	const __u32 size = endpoint_is_ipv4(to) ? sizeof(tuple.ipv4) : sizeof(tuple.ipv6);
	if (protocol == IPPROTO_TCP)
		found = bpf_sk_lookup_tcp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	else
		found = bpf_sk_lookup_udp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	if (!found)
		return 0;
	const address_t address = address_of(found);
	bpf_sk_release(found);
	return address;
}

static __always_inline bool is_outsiders(address_t sock, __u32 handle)
{
	return sock && !sandbox_holds(handle, sandbox_of_socket(sock));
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

static __always_inline void write_ipv4(volatile struct bpf_sock_addr *call,
				       const struct endpoint *to)
{
	call->user_ip4 = to->address[3];
	call->user_port = bpf_htons(to->port);
}

static __always_inline void write_ipv6(volatile struct bpf_sock_addr *call,
				       const struct endpoint *to)
{
	call->user_ip6[0] = to->address[0];
	call->user_ip6[1] = to->address[1];
	call->user_ip6[2] = to->address[2];
	call->user_ip6[3] = to->address[3];
	call->user_port = bpf_htons(to->port);
}
