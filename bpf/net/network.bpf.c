// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Which sockets a sandbox may make, and where it may aim them. */
#include "cgfence/canary.h"
#include "net/redirect.h"
#include "task/starter.h"

#define NETLINK_ROUTE 0
#define NETLINK_SOCK_DIAG 4
#define NETLINK_AUDIT 9
#define NETLINK_KOBJECT_UEVENT 15
#define SOL_IP 0
#define SOL_IPV6 41

/* Both kinds of sockaddr, as far as they matter here. */
struct socket_address {
	__u16 family;
	__u16 port;
	__u32 ipv4;
	__u32 ipv6[4];
};

#define VERDICT_SLOTS 1024
#define VERDICT_BITS (PORT_ALLOW | PORT_DENY)

/* Each is a keyed hash of a table and an endpoint, above the verdict. One word cannot be torn. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, VERDICT_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} recent_verdicts SEC(".maps");

/* A connection is judged by an LSM hook and by a cgroup program, and most peers recur. */
__noinline int listed_verdict(__u32 handle, const struct endpoint *to)
{
	const struct settings *shared = get_settings();
	struct table table;

	if (!to || !shared || !open_table(handle, &table))
		return 0;
	const __u64 high = (__u64)to->address[0] << 32 | to->address[1];
	const __u64 low = (__u64)to->address[2] << 32 | to->address[3];
	const __u64 hash = mix_well(mix_well(mix(table.header->serial, to->port), high), low);
	const __u32 index = hash >> 32 & shared->cache_mask & (VERDICT_SLOTS - 1);
	volatile __u64 *slot = bpf_map_lookup_elem(&recent_verdicts, &index);
	if (!slot)
		return 0;
	const __u64 known = *slot;
	if ((known ^ hash) <= VERDICT_BITS)
		return (int)(known & VERDICT_BITS);
	const __u32 verdict = match_endpoint(&table, to) & VERDICT_BITS;
	*slot = (hash & ~(__u64)VERDICT_BITS) | verdict;
	return (int)verdict;
}

__noinline int enforced_verdict(__u32 handle, const struct endpoint *to)
{
	struct table table;

	return to && open_enforced_table(handle, &table) ? (int)match_endpoint(&table, to)
							 : -ENOENT;
}

__noinline int tolerates_endpoint(__u32 handle, const struct endpoint *to)
{
	const int verdict = enforced_verdict(handle, to);

	if (verdict != PORT_ALLOW && verdict != 0)
		return 0;
	const int passages = passages_to(handle, to);
	if (passages <= 0 || (passages & PORT_ACTION_GATEWAY))
		return verdict == PORT_ALLOW;
	return (passages & (PORT_ACTION_DIRECT | PORT_ACTION_AUDITED)) != 0;
}

__noinline int refuse_endpoint(__u32 handle, const struct endpoint *endpoint, __u32 op, __u32 cause,
			       int error)
{
	struct report report = {
		.refusal = { .op = op, .cause = cause, .target_kind = TARGET_ENDPOINT },
		.handle = handle,
		.enforced_ok = tolerates_endpoint(handle, endpoint),
	};

	if (endpoint)
		report.refusal.endpoint = *endpoint;
	return refuse(&report, error);
}

__noinline int caller_slot(const struct endpoint *caller, __u64 *ret_hash)
{
	const struct settings *shared = get_settings();

	if (!caller || !ret_hash || !shared)
		return 0;
	__u64 hash = mix_well(shared->secret, caller->port);
	for (int i = 0; i < 4; i++)
		hash = mix_well(hash, caller->address[i]);
	*ret_hash = hash | 1;
	return (int)(hash >> 1 & (CALLER_SLOTS - 1));
}

static __always_inline bool is_known_harmless(int family, int type, int protocol)
{
	switch (family) {

	case AF_UNIX:
		return true;
	case AF_INET:
	case AF_INET6:
		return (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
		       (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
	case AF_NETLINK:
		return protocol == NETLINK_ROUTE || protocol == NETLINK_SOCK_DIAG ||
		       protocol == NETLINK_KOBJECT_UEVENT;
	default:
		return false;
	}
}

SEC("lsm/socket_create")
int HOOK(guard_socket, int family, int type, int protocol, int for_kernel)
{
	if (family == AF_UNIX && protocol == CANARY_PROTOCOL)
		return current_sandbox() ? -CANARY_ERRNO : 0;
	if (for_kernel || is_known_harmless(family, type, protocol))
		return 0;
	const __u32 handle = current_sandbox();
	/* su and useradd go on only if the kernel seems to lack it. */
	if (family == AF_NETLINK && protocol == NETLINK_AUDIT && handle &&
	    (traits_of(handle) & TRAIT_CONTAINER))
		return -EPROTONOSUPPORT;
	const __u32 kind = (__u32)family << 24 | (type & 0xff) << 16 | (protocol & 0xffff);
	return handle ? forbid(handle, OP_CONNECT, CAUSE_SOCKET_KIND, kind, -EACCES) : 0;
}

/* False where the kernel will find no destination in it either. */
static __always_inline bool read_endpoint(struct endpoint *ret, __u32 socket_family, __u32 op,
					  const void *address, int size)
{
	struct socket_address given = { 0 };

	/* The kernel keeps every socket address in a buffer larger than this. */
	bpf_probe_read_kernel(&given, sizeof(given), address);
	/* AF_UNSPEC disconnects, but an IPv4 send takes it for AF_INET. */
	if (given.family == AF_UNSPEC && (op == OP_CONNECT || socket_family == AF_INET6))
		return false;
	if (given.family == AF_INET6) {
		*ret = (struct endpoint){ { given.ipv6[0], given.ipv6[1], given.ipv6[2],
					    given.ipv6[3] },
					  bpf_ntohs(given.port) };
		return size >= (int)sizeof(given);
	}
	*ret = ipv4_endpoint(given.ipv4, given.port);
	return size >= 8;
}

/*
 * Only the cgroup programs can find a port's owner, or redirect, and only for a sandbox's own
 * sockets. They judge again whatever passes here, and would report an audited act a second time.
 */
static __always_inline bool is_for_cgroup(__u32 handle, const struct endpoint *to)
{
	return endpoint_is_loopback(to) || to->port == PORT_DNS ||
	       port_action_to(handle, to) >= 0 || is_audited(handle, CAUSE_RULES, true);
}

static __always_inline int guard_destination(struct sock *sock, __u32 op, const void *address,
					     int size)
{
	if (!is_set(sock))
		return 0;
	const __u32 family = sock->__sk_common.skc_family;
	const __u32 protocol = sock->sk_protocol;
	struct endpoint to;

	if (family == AF_UNIX || family == AF_NETLINK)
		return 0;
	const __u32 handle = current_sandbox();
	if (!handle)
		return 0;
	/* Such a socket can only have come from outside. */
	if ((family != AF_INET && family != AF_INET6) ||
	    (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
		return forbid(handle, op, CAUSE_SOCKET_KIND, family << 24 | protocol, -EACCES);
	if (!read_endpoint(&to, family, op, address, size))
		return 0;

	const bool unspecified = endpoint_resolve_unspecified(&to);
	const int verdict = unspecified ? 0 : listed_verdict(handle, &to);
	if (verdict == PORT_ALLOW ||
	    ((__u32)sandbox_of_socket(address_of(sock)) == handle && is_for_cgroup(handle, &to)) ||
	    (!verdict && is_caller(bpf_sk_storage_get(&callers, sock, NULL, 0), &to)))
		return 0;
	return hook_result(refuse_endpoint(handle, &to, op, CAUSE_RULES, -EACCES));
}

SEC("lsm/socket_connect")
int HOOK(guard_connect, struct socket *socket, void *address, int size)
{
	return guard_destination(socket->sk, OP_CONNECT, address, size);
}

/* Unconnected UDP and TCP Fast Open. */
SEC("lsm/socket_sendmsg")
int HOOK(guard_send, struct socket *socket, struct msghdr *message)
{
	const void *address = message->msg_name;

	return is_set(address)
		       ? guard_destination(socket->sk, OP_SEND, address, message->msg_namelen)
		       : 0;
}

/* Source routes change where a packet goes first; joining a group sends reports to the network. */
static __always_inline bool sends_elsewhere(int level, int option)
{
	enum {
		IP_OPTIONS = 4,
		IP_ADD_MEMBERSHIP = 35,
		IP_ADD_SOURCE_MEMBERSHIP = 39,
		MCAST_JOIN_GROUP = 42,
		MCAST_JOIN_SOURCE_GROUP = 46,
		IPV6_2292RTHDR = 5,
		IPV6_2292PKTOPTIONS = 6,
		IPV6_ADD_MEMBERSHIP = 20,
		IPV6_JOIN_ANYCAST = 27,
		IPV6_RTHDR = 57
	};

	if (level != SOL_IP && level != SOL_IPV6)
		return false;
	if (option == MCAST_JOIN_GROUP || option == MCAST_JOIN_SOURCE_GROUP)
		return true;
	if (level == SOL_IP)
		return option == IP_OPTIONS || option == IP_ADD_MEMBERSHIP ||
		       option == IP_ADD_SOURCE_MEMBERSHIP;
	return option == IPV6_RTHDR || option == IPV6_2292RTHDR || option == IPV6_2292PKTOPTIONS ||
	       option == IPV6_ADD_MEMBERSHIP || option == IPV6_JOIN_ANYCAST;
}

SEC("lsm/socket_setsockopt")
int HOOK(guard_socket_option, struct socket *socket, int level, int option)
{
	if (!sends_elsewhere(level, option))
		return 0;
	const __u32 handle = current_sandbox();
	return handle ? forbid(handle, OP_PRIVILEGE, CAUSE_SOCKET_OPTION, level << 16 | option,
			       -EPERM)
		      : 0;
}
