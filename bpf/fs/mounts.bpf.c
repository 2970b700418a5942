// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* New filesystems. A bind mount needs no hook: it changes no file's identity. */
#include "core/members.h"
#include "core/owners.h"
#include "core/report.h"

#define TYPE_NAME_BYTES 32

__noinline int refuse_filesystem(__u32 handle, address_t type_name, __u32 cause)
{
	char name[TYPE_NAME_BYTES];
	const long size = bpf_probe_read_kernel_str(name, sizeof(name), (const void *)type_name);
	const struct report report = {
		.refusal = { .op = OP_MOUNT,
			     .cause = cause,
			     .target_kind = TARGET_TEXT,
			     .number = size > 0 ? size - 1 : 0 },
		.target = type_name,
		.handle = handle,
	};

	return refuse(&report, -EPERM);
}

/* Only what starts empty or is judged as the host's own: an overlay could rename any file. */
SEC("lsm/sb_kern_mount")
int HOOK(guard_mount, const struct super_block *filesystem)
{
	const struct mark_key key = { .device = filesystem->s_dev, .kind = MARK_FILESYSTEM };
	const __u32 handle = current_sandbox();
	const __u64 magic = filesystem->s_magic;
	__u32 cause = CAUSE_FILESYSTEM_KIND;

	if (!handle || magic == PROC_SUPER_MAGIC || magic == SYSFS_MAGIC || magic == MQUEUE_MAGIC ||
	    magic == CGROUP2_SUPER_MAGIC)
		return 0;
	if (magic == TMPFS_MAGIC || magic == RAMFS_MAGIC || magic == DEVPTS_SUPER_MAGIC) {
		cause = mark_add(&key, 0, handle, 0);
		if (!cause)
			return 0;
	}
	return hook_result(refuse_filesystem(handle, address_of(filesystem->s_type->name), cause));
}

/* Runs before the device number can be given to another filesystem. */
SEC("lsm/sb_delete")
int OBSERVER(forget_filesystem, struct super_block *filesystem)
{
	const struct mark_key key = { .device = filesystem->s_dev, .kind = MARK_FILESYSTEM };
	struct settings *shared = get_settings();

	bpf_map_delete_elem(&filesystems, &key.device);
	mark_remove(&key);
	if (shared)
		__sync_fetch_and_add(&shared->epoch, 1);
	return 0;
}
