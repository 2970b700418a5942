// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Who gets through a listener, and hiding the redirect from the client. */
#include "net/redirect.h"

#define PASS 1
#define ETH_P_IP 0x0800
#define TCP_FLAGS_AT 13
#define TCP_SYN 0x02
#define WHOLE_PACKET (-1)

/* A function of its own, so that the verifier follows its branches once and not for every run. */
__noinline int run_port_action(const struct resolved_ports *run, __u32 port, __u64 now)
{
	return run && now < run->deadline && port >= run->first && port <= run->last
		       ? (int)run->port_action
		       : PORT_ACTION_NONE;
}

__noinline int passages_to(__u32 handle, const struct endpoint *to)
{
	struct resolved_key key = { .handle = handle };
	int passages = PORT_ACTION_NONE;

	if (!to)
		return -ENOENT;
	__builtin_memcpy(key.address, to->address, sizeof(key.address));
	const struct resolved *known = bpf_map_lookup_elem(&resolved, &key);
	if (!known)
		return -ENOENT;
	const __u64 now = bpf_ktime_get_boot_ns();
	for (int i = 0; i < LIMIT_PORT_RUNS; i++)
		passages |= run_port_action(&known->runs[i], to->port, now);
	return passages;
}

__noinline int port_action_to(__u32 handle, const struct endpoint *to)
{
	const int passages = passages_to(handle, to);

	if (passages < 0)
		return passages;
	return passages & PORT_ACTION_GATEWAY ? PORT_ACTION_GATEWAY : passages & PORT_ACTION_DIRECT;
}

static __always_inline const struct listeners *get_listeners(__u32 handle)
{
	const __u32 slot = SLOT_OF(handle);
	const struct listeners *own = bpf_map_lookup_elem(&listeners, &slot);

	return own && own->handle == handle ? own : NULL;
}

__noinline int listener_port(__u32 handle, address_t sock, __u32 listener)
{
	const struct listeners *own = get_listeners(handle);
	const __u64 network = BPF_CORE_READ(AS(sock_common, sock), skc_net.net, net_cookie);

	return own && own->network == network ? own->ports[listener & (LISTENER_COUNT - 1)] : 0;
}

__noinline int is_listener(__u32 handle, address_t receiver, __u32 listener)
{
	const struct listeners *own = get_listeners(handle);
	const __u64 cookie = BPF_CORE_READ(AS(sock_common, receiver), skc_cookie.counter);

	return own && cookie && own->cookies[listener & (LISTENER_COUNT - 1)] == cookie;
}

/* The filter of every listener. A connection inherits it, and is judged by its first packet. */
SEC("socket")
int listener_filter(struct __sk_buff *buffer)
{
	const __u32 protocol_at = buffer->protocol == bpf_htons(ETH_P_IP) ? 9 : 6;
	__u8 protocol = 0, flags = TCP_SYN;

	if (buffer->priority == LISTENER_PRIORITY)
		return WHOLE_PACKET;
	bpf_skb_load_bytes_relative(buffer, protocol_at, &protocol, 1, BPF_HDR_START_NET);
	if (protocol != IPPROTO_TCP || bpf_skb_load_bytes(buffer, TCP_FLAGS_AT, &flags, 1))
		return 0;
	return flags & TCP_SYN ? 0 : WHOLE_PACKET;
}

/* Resolvers take an answer only from the server that they asked. */
static __always_inline int disguise_ipv4(struct bpf_sock_addr *call)
{
	const struct redirect *redirect = bpf_sk_storage_get(&redirects, call->sk, NULL, 0);
	const struct endpoint peer = read_ipv4(call);

	if (leads_to(redirect, &peer))
		write_ipv4(call, &redirect->orig_dst.destination);
	return PASS;
}

static __always_inline int disguise_ipv6(struct bpf_sock_addr *call)
{
	const struct redirect *redirect = bpf_sk_storage_get(&redirects, call->sk, NULL, 0);
	const struct endpoint peer = read_ipv6(call);

	if (leads_to(redirect, &peer))
		write_ipv6(call, &redirect->orig_dst.destination);
	return PASS;
}

SEC("cgroup/recvmsg4")
int cgf_recvmsg4(struct bpf_sock_addr *call)
{
	return disguise_ipv4(call);
}

SEC("cgroup/recvmsg6")
int cgf_recvmsg6(struct bpf_sock_addr *call)
{
	return disguise_ipv6(call);
}

SEC("cgroup/getpeername4")
int cgf_peer4(struct bpf_sock_addr *call)
{
	return disguise_ipv4(call);
}

SEC("cgroup/getpeername6")
int cgf_peer6(struct bpf_sock_addr *call)
{
	return disguise_ipv6(call);
}
