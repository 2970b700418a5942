// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Unix sockets, judged by who made the peer and where it is bound, not by the name asked for. */
#include "core/text.h"
#include "fs/access.h"

__noinline int lists_abstract(__u32 handle, address_t name, __u32 length, __u32 in_enforced_table)
{
	struct table table;

	if (!(in_enforced_table ? open_enforced_table(handle, &table) : open_table(handle, &table)))
		return 0;
	struct cursor cursor = table.header->abstract;
	return match_name(&table, &cursor, (const char *)name, length) == 0 &&
	       rights_verdict(cursor.as_file, RIGHT_SOCKET) == 0;
}

__noinline int judge_abstract(__u32 handle, __u32 op, address_t address)
{
	const __u32 header = sizeof(unsigned short) + 1; /* the family and the leading NUL */
	const __u32 size = BPF_CORE_READ(AS(unix_address, address), len);
	struct report report = {
		.refusal = { .op = op,
			     .target_kind = TARGET_TEXT,
			     .need = RIGHT_SOCKET,
			     .number = size > header ? size - header : 0 },
		.target = address + bpf_core_field_offset(AS(unix_address, 0)->name) + header,
		.handle = handle,
	};

	if (address && lists_abstract(handle, report.target, report.refusal.number, false))
		return 0;
	report.enforced_ok =
		address && lists_abstract(handle, report.target, report.refusal.number, true);
	return refuse(&report, -EACCES);
}

/* glibc tries these before DNS, and goes on without a word. They would look up any name. */
__noinline int is_name_service(address_t address)
{
	const struct dentry *dentry = AS(dentry, address);
	const struct dentry *folder = BPF_CORE_READ(dentry, d_parent);

	return IS_NAMED(dentry, "io.systemd.Resolve") ||
	       (IS_NAMED(dentry, "socket") && IS_NAMED(folder, "nscd"));
}

/* nss-systemd tries each socket in this folder for any account that is not in /etc/passwd. */
__noinline int is_account_service(address_t dentry)
{
	const struct dentry *folder = BPF_CORE_READ(AS(dentry, dentry), d_parent);

	return IS_NAMED(folder, "userdb");
}

/*
 * Every manager, the system's or a user's, runs in a cgroup called init.scope. It also makes the
 * sockets of socket units, which others serve, and only on those does it set SO_REUSEADDR.
 */
__noinline int is_served_by_manager(address_t listening)
{
	const struct sock *sock = AS(sock, listening);
	const address_t node = (address_t)BPF_CORE_READ(sock, sk_cgrp_data.cgroup, kn);

	return TEXT_IS(BPF_CORE_READ(AS(kernfs_node___named, node), name), "init.scope") &&
	       !BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuse);
}

/* The buses, and the Varlink services that ask a manager for their caller, such as machined's. */
__noinline int leads_to_manager(address_t address)
{
	const struct dentry *dentry = AS(dentry, address);
	const struct dentry *folder = BPF_CORE_READ(dentry, d_parent);

	return IS_NAMED(dentry, "system_bus_socket") ||
	       (IS_NAMED(dentry, "bus") && folder == BPF_CORE_READ(folder, d_parent)) ||
	       (NAME_BEGINS(dentry, "io.systemd.") && !is_account_service(address));
}

/* Whether systemd could be asked there for a place in another cgroup. */
static __always_inline bool is_service_manager(struct sock *peer, address_t dentry, __u32 op)
{
	return leads_to_manager(dentry) ||
	       (op == OP_CONNECT && is_served_by_manager(address_of(peer)));
}

__noinline int is_in_audit_mode(__u32 handle)
{
	struct table table;

	return open_table(handle, &table) && table.header->audit == AUDIT_OWN;
}

static __always_inline int guard_peer(__u32 handle, struct sock *peer, __u32 op)
{
	const struct access access = { .need = RIGHT_SOCKET, .op = op };
	struct locating locating;

	if (sandbox_holds(handle, sandbox_of_socket(address_of(peer))))
		return 0;
	const struct unix_sock *bound = is_set(peer) ? bpf_skc_to_unix_sock(peer) : NULL;
	if (!bound)
		return -EACCES;
	if (!is_set(bound->path.dentry))
		return hook_result(judge_abstract(handle, op, address_of(bound->addr)));
	locate(&locating, handle, bound->path.dentry, rights_wanted(access.need));
	if (!path_verdict(&locating.search.path_rights, &access))
		return 0;
	const address_t dentry = address_of(bound->path.dentry);
	const bool audits = is_in_audit_mode(handle);
	const bool stays_closed = audits && is_service_manager(peer, dentry, op);
	if (is_name_service(dentry) || (is_account_service(dentry) && (!audits || stays_closed)))
		return start_stage_in(handle) == START_OVER ? -EACCES : 0;
	if (stays_closed)
		return hook_result(refuse_path(handle, op, CAUSE_SERVICE_MANAGER, dentry, -EACCES));
	return hook_result(deny_slowpath(&locating.search, &access, dentry, 0));
}

/* The daemon reads the tag from its end, so it never has to trust a pid. */
static __always_inline int tag_connection(struct sock *accepted, __u32 handle)
{
	__u32 *tag = bpf_sk_storage_get(&socket_tags, accepted, NULL, BPF_SK_STORAGE_GET_F_CREATE);

	if (!tag)
		return -ENOMEM;
	*tag = handle;
	return 0;
}

SEC("lsm/unix_stream_connect")
int HOOK(guard_unix_connect, struct sock *own, struct sock *listening, struct sock *accepted)
{
	const __u32 handle = current_sandbox();

	if (!handle)
		return 0;
	const __u32 *tag = bpf_sk_storage_get(&socket_tags, listening, NULL, 0);
	if (!tag)
		return guard_peer(handle, listening, OP_CONNECT);
	if (*tag == SOCKET_TAG_INSIDE)
		return tag_connection(accepted, handle);
	return forbid(handle, OP_CONNECT, CAUSE_CONTROL_SOCKET, 0, -EACCES);
}

static __always_inline bool is_connected_to(address_t sock, address_t peer)
{
	return (address_t)BPF_CORE_READ(AS(unix_sock, sock), peer) == peer;
}

/* Datagrams. A connection was judged when it was made, and a caller may be answered. */
SEC("lsm/unix_may_send")
int HOOK(guard_unix_send, struct socket *own, struct socket *other)
{
	const __u32 handle = current_sandbox();

	if (!handle)
		return 0;
	const address_t from = address_of(own->sk);
	const address_t to = address_of(other->sk);
	if (is_connected_to(from, to) || is_connected_to(to, from))
		return 0;
	return guard_peer(handle, other->sk, OP_SEND);
}
