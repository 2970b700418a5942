/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Leading DNS and web traffic to a sandbox's listeners, and what it may do with resolved addresses.
 */
#pragma once

#include "net/loopback.h"

#include "cgfence/listeners.h"

/* Marks a packet that a listener may take. Setting it needs CAP_NET_ADMIN on the host. */
#define LISTENER_PRIORITY 0x63676601

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SLOT_COUNT);
	__type(key, __u32);
	__type(value, struct listeners);
	PINNED;
} listeners MAP;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, LIMIT_ADDRESSES);
	__type(key, struct resolved_key);
	__type(value, struct resolved);
	PINNED;
} resolved MAP;

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct orig_dst_key);
	__type(value, struct orig_dst);
	PINNED;
} orig_dsts MAP;

struct redirect {
	struct orig_dst orig_dst;
	__u32 listener_port; /* 0 if the socket was never led to one */
	/* It is connected to where it may not send. Never cleared, since connect() can race. */
	__u32 on_trust;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct redirect);
	PINNED;
} redirects MAP;

/* An enum port action, or -ENOENT if the sandbox was not given that address. */
int port_action_to(__u32 handle, const struct endpoint *to);
/* The same as a set, of all the names for that address. */
int passages_to(__u32 handle, const struct endpoint *to);
/* 0 if the sandbox has no listeners in the socket's network namespace. */
int listener_port(__u32 handle, address_t sock, __u32 listener);
int is_listener(__u32 handle, address_t receiver, __u32 listener);

static __always_inline __u32 listener_for(__u32 protocol, const struct endpoint *to)
{
	return LISTENER_OF(protocol == IPPROTO_TCP, !endpoint_is_ipv4(to));
}

/* Loopback, in the family of `like`. */
static __always_inline struct endpoint listener_at(const struct endpoint *like, __u32 port)
{
	if (endpoint_is_ipv4(like))
		return ipv4_endpoint(bpf_htonl(0x7f000001), bpf_htons(port));
	return (struct endpoint){ { 0, 0, 0, bpf_htonl(1) }, port };
}

static __always_inline bool leads_to(const struct redirect *redirect, const struct endpoint *peer)
{
	return redirect && redirect->listener_port && peer->port == redirect->listener_port &&
	       endpoint_is_loopback(peer) && peer->address[3] == listener_at(peer, 0).address[3];
}
