// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* SysV IPC and keys: a sandbox may use those that it made, and no others. */
#include "core/members.h"
#include "core/owners.h"
#include "core/report.h"

#define KEY_ALLOC_UID_KEYRING 0x10
#define KEY_NEED_VIEW 1
#define KEY_NEED_SEARCH 4

/* Marks go by address, so an outsider's new object must shed the mark of an earlier one there. */
static __always_inline int mark_new(const void *object, __u32 kind, __u32 handle)
{
	const struct mark_key key = { .number = address_of(object), .kind = kind };

	if (!handle) {
		mark_remove(&key);
		return 0;
	}
	const int cause = mark_add(&key, 0, handle, 0);
	return cause ? forbid(handle, OP_CREATE, cause, 0, -ENOSPC) : 0;
}

/* Without an object, the call only asks for the system's limits. */
static __always_inline int guard_ipc(const struct kern_ipc_perm *object)
{
	const __u32 handle = current_sandbox();

	if (!handle)
		return 0;
	const struct mark_key key = { .number = address_of(object), .kind = MARK_IPC };
	if (!is_set(object) || has_mark(&key, handle))
		return 0;
	return forbid(handle, OP_PRIVILEGE, CAUSE_OUTSIDERS_IPC, object->id, -EACCES);
}

SEC("lsm/shm_alloc_security")
int HOOK(mark_memory, struct kern_ipc_perm *object)
{
	return mark_new(object, MARK_IPC, current_sandbox());
}

SEC("lsm/sem_alloc_security")
int HOOK(mark_semaphore, struct kern_ipc_perm *object)
{
	return mark_new(object, MARK_IPC, current_sandbox());
}

SEC("lsm/msg_queue_alloc_security")
int HOOK(mark_queue, struct kern_ipc_perm *object)
{
	return mark_new(object, MARK_IPC, current_sandbox());
}

SEC("lsm/ipc_permission")
int HOOK(guard_ipc_use, struct kern_ipc_perm *object)
{
	return guard_ipc(object);
}

/* Removing an object or changing its mode does not pass ipc_permission. */
SEC("lsm/shm_shmctl")
int HOOK(guard_shmctl, struct kern_ipc_perm *object)
{
	return guard_ipc(object);
}

SEC("lsm/sem_semctl")
int HOOK(guard_semctl, struct kern_ipc_perm *object)
{
	return guard_ipc(object);
}

SEC("lsm/msg_queue_msgctl")
int HOOK(guard_msgctl, struct kern_ipc_perm *object)
{
	return guard_ipc(object);
}

/* The kernel makes such a key before it asks a root helper for another, say by a DNS query. */
static __always_inline bool starts_upcall(const struct key *key)
{
	union {
		char text[8];
		__u64 word;
	} type = { 0 }, upcall = { { '.', 'r', 'e', 'q', 'u', 'e', 's', 't' } };

	bpf_probe_read_kernel(type.text, sizeof(type.text), BPF_CORE_READ(key, type, name));
	return type.word == upcall.word;
}

/* The user's own keyrings are made on first use, by whoever comes first, and shared by all. */
SEC("lsm/key_alloc")
int HOOK(mark_key, struct key *key, const struct cred *owner, unsigned long flags)
{
	const __u32 handle = current_sandbox();

	if (handle && starts_upcall(key))
		return forbid(handle, OP_PRIVILEGE, CAUSE_KEY_UPCALL, 0, -EPERM);
	return mark_new(key, MARK_KEY, flags & KEY_ALLOC_UID_KEYRING ? 0 : handle);
}

/* EPERM, since after EACCES the kernel still lets a key's possessor read it. */
SEC("lsm/key_permission")
int HOOK(guard_key, void *reference, const struct cred *holder, __u32 need)
{
	const __u32 handle = current_sandbox();
	struct mark_key key = { .kind = MARK_KEY };

	if (!handle)
		return 0;
	/* The verifier has no type for the first argument: a key's address, plus one if possessed.
	 */
	bpf_probe_read_kernel(&key.number, sizeof(key.number), ctx);
	key.number &= ~1ULL;
	if (has_mark(&key, handle))
		return 0;
	/* A search and /proc/keys try every key on the way. */
	if (need == KEY_NEED_VIEW || need == KEY_NEED_SEARCH)
		return start_stage_in(handle) == START_RUNTIME ? 0 : -EPERM;
	const struct key *foreign = AS(key, key.number);
	return forbid(handle, OP_PRIVILEGE, CAUSE_OUTSIDERS_KEY, BPF_CORE_READ(foreign, serial),
		      -EPERM);
}
