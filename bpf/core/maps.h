/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps. Those marked as pinned outlive the daemon; the others belong to one set of programs. */
#pragma once

#include "core/kernel.h"

#include "cgfence/maps.h"
#include "cgfence/member_cache.h"
#include "cgfence/table.h"

#define PINNED __uint(pinning, LIBBPF_PIN_BY_NAME)
#define MAP __weak SEC(".maps")

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct settings);
	PINNED;
} settings MAP;

/* cgroup id to handle, for a sandbox's cgroup and each one beneath it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, __u64);
	__type(value, __u32);
	PINNED;
} members MAP;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MEMBER_CACHE_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
	PINNED;
} member_cache MAP;

struct table_pages {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, TABLE_PAGE_WORDS * sizeof(__u32));
};

/* One write here switches a sandbox from one whole policy to the next. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, SLOT_COUNT);
	__type(key, __u32);
	PINNED;
	__array(values, struct table_pages);
} tables MAP;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SLOT_COUNT);
	__type(key, __u32);
	__type(value, struct counters);
	PINNED;
} counter_map MAP;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SLOT_COUNT);
	__type(key, __u32);
	__type(value, struct change_counts);
	PINNED;
} change_counts MAP;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, ACCOUNT_COUNT);
	__type(key, __u32);
	__type(value, struct account);
	PINNED;
} accounts MAP;

/* Device to serial, for each living filesystem that the daemon has seen mounted. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 2 * LIMIT_MOUNTS);
	__type(key, __u32);
	__type(value, __u64);
	PINNED;
} filesystems MAP;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MARK_ENTRIES);
	__type(key, struct mark_key);
	__type(value, struct mark);
	PINNED;
} marks MAP;

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
	PINNED;
} socket_tags MAP;

#define CALLER_SLOTS 128

/* Hashes of the endpoints that wrote to a UDP server first, and so may be answered. */
struct udp_callers {
	__u64 hashes[CALLER_SLOTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct udp_callers);
	PINNED;
} callers MAP;

#define RING_BYTES (2 << 20)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
	PINNED;
} denials MAP;

static __always_inline struct settings *get_settings(void)
{
	const __u32 only = 0;

	return bpf_map_lookup_elem(&settings, &only);
}

static __always_inline struct counters *get_counters(__u32 handle)
{
	const __u32 slot = SLOT_OF(handle);
	struct counters *counters = bpf_map_lookup_elem(&counter_map, &slot);

	return counters && counters->handle == handle ? counters : NULL;
}
