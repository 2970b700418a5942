/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Leading DNS and web traffic to a sandbox's doors, and what it may do with resolved addresses. */
#pragma once

#include "loopback.h"

#include "cgfence/doors.h"

/* Marks a packet that a door may take. Setting it needs CAP_NET_ADMIN on the host. */
#define DOOR_PRIORITY 0x63676601

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SLOT_COUNT);
	__type(key, __u32);
	__type(value, struct doors);
	PINNED;
} doors MAP;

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
	__uint(max_entries, 32768);
	__type(key, struct arrival_key);
	__type(value, struct arrival);
	PINNED;
} arrivals MAP;

struct detour {
	struct arrival arrival;
	__u32 door_port; /* 0 if the socket was never led to one */
	/* It is connected to where it may not send. Never cleared, since connect() can race. */
	__u32 on_trust;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct detour);
	PINNED;
} detours MAP;

/* An enum passage, or -ENOENT if the sandbox was not given that address. */
int passage_to(__u32 handle, const struct endpoint *to);
/* The same as a set, of all the names for that address. */
int passages_to(__u32 handle, const struct endpoint *to);
/* 0 if the sandbox has no doors in the socket's network namespace. */
int door_port(__u32 handle, address_t sock, __u32 door);
int is_door(__u32 handle, address_t receiver, __u32 door);

static __always_inline __u32 door_for(__u32 protocol, const struct endpoint *to)
{
	return DOOR_OF(protocol == IPPROTO_TCP, !endpoint_is_ipv4(to));
}

/* Loopback, in the family of `like`. */
static __always_inline struct endpoint door_at(const struct endpoint *like, __u32 port)
{
	if (endpoint_is_ipv4(like))
		return ipv4_endpoint(bpf_htonl(0x7f000001), bpf_htons(port));
	return (struct endpoint){ { 0, 0, 0, bpf_htonl(1) }, port };
}

static __always_inline bool leads_to(const struct detour *detour, const struct endpoint *peer)
{
	return detour && detour->door_port && peer->port == detour->door_port &&
	       endpoint_is_loopback(peer) && peer->address[3] == door_at(peer, 0).address[3];
}
