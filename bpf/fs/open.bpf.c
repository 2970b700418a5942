// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Reaching a file: opening, running, watching and asking about it. */
#include "fs/access.h"
#include "fs/dotenv.h"
#include "fs/linked.h"

#define PROT_EXEC 0x4
#define PTMX_DEVICE (5 << 20 | 2)
#define USER_PREFIX "user."

static __always_inline __u32 need_of(const struct file *file)
{
	const __u32 mode = file->f_mode & (FMODE_READ | FMODE_WRITE);

	if (file->f_flags & O_EXECUTING)
		return RIGHT_READ;
	/* Access mode 3 gives neither, but it does give ioctls. */
	if (!mode)
		return RIGHT_READ | RIGHT_WRITE;
	return (mode & FMODE_READ ? RIGHT_READ : 0) |
	       ((mode & FMODE_WRITE) || (file->f_flags & O_TRUNC) ? RIGHT_WRITE : 0);
}

static __always_inline struct access access_of(const struct file *file, __u32 need)
{
	const __u32 kind = (file->f_inode->i_mode & S_IFMT) == S_IFDIR ? ACCESS_FOLDER : 0;

	if (file->f_flags & O_EXECUTING)
		return (struct access){ need, OP_EXEC, kind };
	return (struct access){ need, need & RIGHT_WRITE ? OP_WRITE : OP_READ,
				kind | ACCESS_REOPEN };
}

/* Whether, as a file and as a folder, it has the rights it needs and no other that counts. */
static __always_inline bool is_plainly_allowed(const struct search *search, __u32 need)
{
	const struct path_rights *path_rights = &search->path_rights;

	return !path_rights->shared &&
	       !(((path_rights->cursor.as_file ^ need) | (path_rights->cursor.as_folder ^ need) |
		  path_rights->forced | path_rights->unknown) &
		 search->wanted);
}

static __always_inline int refuse_for_quota(__u32 handle, int cause, const struct file *file)
{
	return hook_result(
		refuse_path(handle, OP_CREATE, cause, address_of(file->f_path.dentry), -EACCES));
}

SEC("lsm/file_open")
int HOOK(guard_open, struct file *file)
{
	const __u32 handle = current_sandbox();
	struct locating locating;

	if (!handle)
		return 0;
	/* This makes a terminal, and no later hook can refuse one that could not be marked. */
	if (file->f_inode->i_rdev == PTMX_DEVICE) {
		const int cause = owner_quota_cause(handle, 0);

		if (cause && refuse_for_quota(handle, cause, file))
			return -EACCES;
	}
	__u32 need = need_of(file);
	locate(&locating, handle, file->f_path.dentry,
	       rights_wanted(need) | (need & RIGHT_WRITE ? RIGHT_LINKED : 0));
	if (is_plainly_allowed(&locating.search, need))
		return 0;

	struct path_rights *path_rights = &locating.search.path_rights;
	if ((need & RIGHT_WRITE) && (path_rights->cursor.as_file & RIGHT_LINKED))
		need |= need_if_linked(address_of(file->f_path.dentry), false) & RIGHT_LINKED;
	const struct access access = access_of(file, need);
	/* O_TMPFILE passes no create hook, so this is where such a file in /tmp becomes its own. */
	if (path_rights->shared && (file->f_flags & O_UNNAMED)) {
		const int cause = mark_inode(address_of(file->f_inode), handle, 0);

		if (cause)
			return refuse_for_quota(handle, cause, file);
		path_rights->forced |= RIGHT_READ | RIGHT_WRITE;
	}
	const int verdict = conclude(&locating.search, file->f_path.dentry, &access);
	if (!verdict)
		report_if_wanted(&locating.search, file->f_path.dentry, 0);
	return verdict;
}

__noinline int exec_need(__u32 handle)
{
	struct table table;

	return open_table(handle, &table) ? (int)table.header->exec_need : 0;
}

/* The `exec` rules. A script comes here and then its interpreter, but the dynamic loader does not.
 */
SEC("lsm/bprm_check_security")
int HOOK(guard_exec, struct linux_binprm *program)
{
	const __u32 handle = current_sandbox();
	const struct access access = { .need = handle ? exec_need(handle) : 0, .op = OP_EXEC };
	struct file *file = program->file;
	struct locating locating;

	return access.need && is_set(file) ? decide(&locating, handle, file->f_path.dentry, &access)
					   : 0;
}

/* A descriptor from outside may be read, but what may not be run is not mapped as code either. */
SEC("lsm/mmap_file")
int HOOK(guard_mmap, struct file *file, unsigned long asked, unsigned long protection)
{
	return (protection & PROT_EXEC) && is_set(file)
		       ? guard(file->f_path.dentry, OP_EXEC, RIGHT_READ, 0)
		       : 0;
}

SEC("lsm/inode_getattr")
int HOOK(guard_stat, const struct path *path)
{
	struct dentry *dentry = path->dentry;
	const __u32 handle = current_sandbox();

	if (!handle)
		return 0;
	const bool is_probe = may_be_dotenv(dentry) && probes_dotenv(address_of(dentry));
	const int verdict =
		guard_in(handle, dentry, OP_READ, is_probe ? RIGHT_READ : NEED_STAT, ACCESS_REOPEN);

	return is_probe && verdict ? -ENOENT : verdict;
}

SEC("lsm/inode_readlink")
int HOOK(guard_readlink, struct dentry *dentry)
{
	return guard(dentry, OP_READ, NEED_STAT, 0);
}

SEC("lsm/sb_statfs")
int HOOK(guard_statfs, struct dentry *dentry)
{
	return guard(dentry, OP_READ, NEED_STAT, ACCESS_REOPEN);
}

/* A watch on a folder tells the names in it. */
SEC("lsm/path_notify")
int HOOK(guard_watch, const struct path *path)
{
	return guard(path->dentry, OP_READ, RIGHT_READ, ACCESS_REOPEN);
}

/* User attributes are content. The others, which `ls -l` asks for, are as public as the mode. */
SEC("lsm/inode_getxattr")
int HOOK(guard_getxattr, struct dentry *dentry, const char *name)
{
	union {
		char text[8];
		__u64 word;
	} prefix = { 0 }, user = { USER_PREFIX };

	bpf_probe_read_kernel(prefix.text, sizeof(USER_PREFIX) - 1, name);
	return guard(dentry, OP_READ, prefix.word == user.word ? RIGHT_READ : NEED_STAT,
		     ACCESS_REOPEN);
}

SEC("lsm/inode_listxattr")
int HOOK(guard_listxattr, struct dentry *dentry)
{
	return guard(dentry, OP_READ, NEED_STAT, ACCESS_REOPEN);
}

SEC("lsm/inode_get_acl")
int HOOK(guard_get_acl, void *idmap, struct dentry *dentry)
{
	return guard(dentry, OP_READ, NEED_STAT, ACCESS_REOPEN);
}

SEC("lsm/inode_file_getattr")
int HOOK(guard_file_getattr, struct dentry *dentry)
{
	return guard(dentry, OP_READ, NEED_STAT, ACCESS_REOPEN);
}
