// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * `require`: the one thing that a process outside every sandbox is refused. A program is known by
 * its own path, and by the path that it is started by, which may be a symlink to any version of it.
 * Whatever cannot be judged is allowed.
 */
#include "core/members.h"
#include "core/report.h"
#include "fs/cache.h"

#define REQUIRED RIGHT_NO_EXEC
#define ON_TRIAL RIGHT_EXEC
#define SHOWN_BYTES 255
#define LENGTH_SHIFT 16
#define MINOR_MASK ((1U << 20) - 1)

struct typed {
	struct cursor cursor;
	address_t path;
	__u64 serial;
	__u32 start, end; /* of the name being read */
	__u32 failed;
	__u32 unused;
};

/* Takes the cursor over the name that has just ended. */
__noinline int pass_typed_name(struct typed *typed)
{
	struct table table;
	__u16 head = 0;

	if (!typed || !open_table(REQUIRE_HANDLE, &table) || table.header->serial != typed->serial)
		return -EAGAIN;
	const struct table_filesystem *top = find_filesystem(&table, DEVICE_AS_TYPED);
	const char *name = (const char *)typed->path + typed->start;
	__u32 length = typed->end - typed->start;
	if (!top)
		return -EIO;
	bpf_probe_read_kernel(&head, length == 1 ? 1 : 2, name);
	if (typed->start && (!length || (length == 1 && *(const char *)&head == '.')))
		return 0;
	/* In a relative path, and after "..", an empty name leaves only the rules for anywhere. */
	if (!typed->start || (length == 2 && head == ('.' << 8 | '.'))) {
		typed->cursor = top->root;
		if (length && match_name(&table, &typed->cursor, name, 0))
			return -EIO;
	}
	return length ? match_name(&table, &typed->cursor, name, length) : 0;
}

static long read_typed_byte(__u32 index, void *context)
{
	struct typed *typed = context;
	char byte = 0;

	bpf_probe_read_kernel(&byte, 1, (const char *)typed->path + index);
	if (byte && byte != '/')
		return 0;
	typed->end = index;
	typed->failed |= pass_typed_name(typed);
	typed->start = index + 1;
	return byte ? 0 : 1;
}

/* Returns the path's rights, and its length above them. */
__noinline int read_typed(address_t path)
{
	struct table table;

	if (!path || !open_table(REQUIRE_HANDLE, &table))
		return 0;
	struct typed typed = { .path = path, .serial = table.header->serial };
	typed.start = typed.failed = opaque(0);
	repeat(LIMIT_PATH_BYTES, read_typed_byte, &typed);
	return (int)(typed.end << LENGTH_SHIFT | (typed.failed ? 0 : typed.cursor.as_file));
}

/* A pseudo-terminal's driver keeps its dentry there. */
static __always_inline void note_terminal(struct refusal *refusal)
{
	const struct task_struct *task = AS(task_struct, bpf_get_current_task());
	const struct dentry *terminal = BPF_CORE_READ(task, signal, tty, driver_data);

	if (BPF_CORE_READ(terminal, d_sb, s_magic) != DEVPTS_SUPER_MAGIC)
		return;
	refusal->terminal.device = BPF_CORE_READ(terminal, d_sb, s_dev);
	refusal->terminal.number = BPF_CORE_READ(terminal, d_inode, i_rdev) & MINOR_MASK;
}

/* `typed` is what read_typed() says of `path`. Calling that from here would overrun the stack. */
__noinline int judge_start(__u32 rights, address_t dentry, address_t path, __u32 typed)
{
	const __u32 end = typed >> LENGTH_SHIFT;

	rights |= typed;
	if (!(rights & (REQUIRED | ON_TRIAL)))
		return 0;
	const __u32 length = end < SHOWN_BYTES ? end : SHOWN_BYTES;
	struct report report = {
		.refusal = { .op = OP_EXEC,
			     .cause = CAUSE_UNCONFINED,
			     .target_kind = TARGET_TEXT,
			     .number = length },
		.target = path + end - length,
		.other = dentry,
		.handle = REQUIRE_HANDLE,
		.enforced_ok = !(rights & REQUIRED),
	};
	note_terminal(&report.refusal);
	const int verdict = refuse(&report, -EACCES);
	return rights & REQUIRED ? verdict : 0;
}

SEC("lsm/bprm_check_security")
int HOOK(require_sandbox, struct linux_binprm *program)
{
	const __u32 slot = REQUIRE_SLOT;
	struct locating locating;

	if (!bpf_map_lookup_elem(&tables, &slot) || current_sandbox())
		return 0;
	struct file *file = program->file;
	if (!is_set(file))
		return 0;
	const struct linux_binprm *start = AS(linux_binprm, address_of(program));
	const char *path = BPF_CORE_READ(start, filename);
	const struct path_rights *path_rights = &locating.search.path_rights;

	locate(&locating, REQUIRE_HANDLE, file->f_path.dentry, REQUIRED | ON_TRIAL);
	/* A script comes here and then its interpreter, which was not started by that path. */
	const __u32 typed = read_typed(path == BPF_CORE_READ(start, interp) ? (address_t)path : 0);
	return hook_result(judge_start(rights_of(path_rights, false) & ~path_rights->unknown,
				       address_of(file->f_path.dentry), (address_t)path, typed));
}
