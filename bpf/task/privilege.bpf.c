// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Gaining or using power over the machine: setuid programs, capabilities, BPF, perf. */
#include "core/forbid.h"
#include "task/container.h"

#define CAP_OPT_NOAUDIT 0x2
#define BIT(capability) (1ULL << (capability))

/* What these give is judged by other hooks, or stays within the sandbox. */
#define HARMLESS_CAPABILITIES                                                                      \
	(BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_FOWNER) |     \
	 BIT(CAP_FSETID) | BIT(CAP_KILL) | BIT(CAP_SETGID) | BIT(CAP_SETUID) | BIT(CAP_SETPCAP) |  \
	 BIT(CAP_NET_BIND_SERVICE) | BIT(CAP_IPC_LOCK) | BIT(CAP_IPC_OWNER) |                      \
	 BIT(CAP_SYS_CHROOT) | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYS_NICE) | BIT(CAP_SYS_RESOURCE) |   \
	 BIT(CAP_MKNOD) | BIT(CAP_LEASE) | BIT(CAP_AUDIT_WRITE) | BIT(CAP_SETFCAP))

/* Whether the current system call names a namespace by its id. 32-bit callers have other numbers.
 */
static __always_inline bool is_naming_namespace(void)
{
	enum {
		X86_OPEN_BY_HANDLE = 304,
		X86_32_OPEN_BY_HANDLE = 342,
		X32_BIT = 0x40000000,
		ARM64_OPEN_BY_HANDLE = 265,
		ARM32_OPEN_BY_HANDLE = 371,
		STATMOUNT = 457,
		LISTMOUNT = 458,
		LISTNS = 470
	};
	const address_t registers =
		address_of((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	__u32 call = 0;

	if (bpf_core_field_exists(AS(pt_regs___x86, 0)->orig_ax)) {
		call = BPF_CORE_READ(AS(pt_regs___x86, registers), orig_ax) & ~X32_BIT;
		if (call == X86_OPEN_BY_HANDLE || call == X86_32_OPEN_BY_HANDLE)
			return true;
	} else if (bpf_core_field_exists(AS(pt_regs___arm64, 0)->syscallno)) {
		call = BPF_CORE_READ(AS(pt_regs___arm64, registers), syscallno);
		if (call == ARM64_OPEN_BY_HANDLE || call == ARM32_OPEN_BY_HANDLE)
			return true;
	}
	return call == STATMOUNT || call == LISTMOUNT || call == LISTNS;
}

/*
 * A user has every capability in the namespaces that it made, outside the sandbox too. The way to
 * them through /proc passes ptrace_access_check; the way by id passes only this.
 */
static __always_inline int guard_owned_namespace(const struct cred *holder,
						 const struct user_namespace *namespace,
						 __u32 options)
{
	const __u32 handle = current_sandbox();

	if (!handle || pointer_bits(holder->user_ns) == pointer_bits(namespace) ||
	    !is_naming_namespace())
		return 0;
	if (options & CAP_OPT_NOAUDIT)
		return -EPERM;
	return forbid(handle, OP_PRIVILEGE, CAUSE_OUTSIDERS_NAMESPACE, 0, -EPERM);
}

/* Reached only by a task that holds the capability: root, in an attached container say. */
SEC("lsm/capable")
int HOOK(guard_capability, const struct cred *holder, struct user_namespace *namespace,
	 int capability, unsigned int options)
{
	if (HARMLESS_CAPABILITIES & BIT(capability & 63))
		return 0;
	if (namespace->level != 0)
		return capability == CAP_SYS_ADMIN
			       ? guard_owned_namespace(holder, namespace, options)
			       : 0;
	const __u32 handle = current_sandbox();
	/* Other credentials are an overlay's mounter's or those of whoever opened a file. */
	if (!handle || address_of(holder) != address_of(bpf_get_current_task_btf()->real_cred))
		return 0;
	if (options & CAP_OPT_NOAUDIT)
		return start_stage_in(handle) == START_OVER ? -EPERM : 0;
	return forbid(handle, OP_PRIVILEGE, CAUSE_CAPABILITY, capability, -EPERM);
}

static __always_inline bool gains_privilege(const struct cred *old, const struct cred *new)
{
	if (BPF_CORE_READ(new, euid.val) != BPF_CORE_READ(old, euid.val) ||
	    BPF_CORE_READ(new, egid.val) != BPF_CORE_READ(old, egid.val))
		return true;
	/* Root regains its capabilities at every exec, as does the root of a user namespace. */
	return BPF_CORE_READ(old, user_ns, level) == 0 && BPF_CORE_READ(old, euid.val) != 0 &&
	       (CAPABILITIES(new, cap_permitted) & ~CAPABILITIES(old, cap_permitted));
}

/* `run` sets no_new_privs, which `attach` cannot. */
SEC("lsm/bprm_creds_from_file")
int HOOK(guard_setuid, struct linux_binprm *program, struct file *file)
{
	const __u32 handle = current_sandbox();

	/* Root in such a container is held like any other of its users. */
	if (!handle || is_container(handle))
		return 0;
	const struct cred *old = BPF_CORE_READ(AS(task_struct, bpf_get_current_task()), cred);
	if (!gains_privilege(old, AS(cred, address_of(program->cred))))
		return 0;
	const struct report report = {
		.refusal = { .op = OP_EXEC,
			     .cause = CAUSE_GAINS_PRIVILEGE,
			     .target_kind = TARGET_PATH },
		.target = address_of(file->f_path.dentry),
		.handle = handle,
	};
	return hook_result(refuse(&report, -EPERM));
}

SEC("lsm/bpf")
int HOOK(guard_bpf)
{
	return forbid_if_confined(OP_PRIVILEGE, CAUSE_BPF, 0);
}

SEC("lsm/perf_event_open")
int HOOK(guard_perf)
{
	return forbid_if_confined(OP_PRIVILEGE, CAUSE_PERF, 0);
}

SEC("lsm/uring_override_creds")
int HOOK(guard_personality)
{
	return forbid_if_confined(OP_PRIVILEGE, CAUSE_BORROWED_CREDENTIALS, 0);
}
