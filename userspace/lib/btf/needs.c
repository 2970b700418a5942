/* Stable kernels backport freely, so all of this goes by BTF and never by version. */
#include "btf/needs.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "btf/fields.h"

#define LAYOUTS 2
#define LAYOUT_FIELDS 3

#define FILES "enforce the rules on files"
#define NETWORK "enforce the rules on sockets"
#define MEMBERS "keep every descendant confined"
#define OUTSIDERS "protect what is outside a sandbox"
#define PRIVILEGES "keep privileges from a sandbox"

/* By how the name of a hook or struct starts. The first match counts. */
static const struct {
	const char *prefix;
	const char *promise;
} promises[] = {
	{ "task_alloc", MEMBERS },
	{ "task_struct", MEMBERS },
	{ "file_receive", MEMBERS },
	{ "cgroup", MEMBERS },
	{ "css_set", MEMBERS },
	{ "kernfs", MEMBERS },
	{ "file_fcntl", OUTSIDERS },
	{ "fown", OUTSIDERS },
	{ "task_", OUTSIDERS },
	{ "ptrace", OUTSIDERS },
	{ "pid", OUTSIDERS },
	{ "upid", OUTSIDERS },
	{ "proc_", OUTSIDERS },
	{ "key", OUTSIDERS },
	{ "ipc", OUTSIDERS },
	{ "kern_ipc", OUTSIDERS },
	{ "shm", OUTSIDERS },
	{ "sem", OUTSIDERS },
	{ "msg_queue", OUTSIDERS },
	{ "sock", NETWORK },
	{ "unix", NETWORK },
	{ "msghdr", NETWORK },
	{ "net", NETWORK },
	{ "bprm_creds", PRIVILEGES },
	{ "capset", MEMBERS },
	{ "nsproxy", MEMBERS },
	{ "capable", PRIVILEGES },
	{ "cred", PRIVILEGES },
	{ "user_namespace", PRIVILEGES },
	{ "bpf", PRIVILEGES },
	{ "perf", PRIVILEGES },
	{ "uring", PRIVILEGES },
	{ "file", FILES },
	{ "inode", FILES },
	{ "dentry", FILES },
	{ "d_", FILES },
	{ "path", FILES },
	{ "sb_", FILES },
	{ "super_block", FILES },
	{ "mmap", FILES },
	{ "bprm", FILES },
	{ "linux_binprm", FILES },
	{ "iattr", FILES },
};

/*
 * A hook may be missing only together with its witness, a function or type of the feature that it
 * guards. Such a kernel either lacks the feature, or passes it through a hook that is required.
 */
static const struct {
	const char *section;
	const char *witness;
} optional_hooks[] = {
	{ "lsm/inode_get_acl", "vfs_get_acl" },
	{ "lsm/inode_set_acl", "vfs_set_acl" },
	{ "lsm/inode_remove_acl", "vfs_remove_acl" },
	{ "lsm/inode_file_getattr", "file_attr" },
	{ "lsm/inode_file_setattr", "file_attr" },
	{ "lsm/file_ioctl_compat", "security_file_ioctl_compat" },
	{ "lsm/key_alloc", "key_create_or_update" },
	{ "lsm/key_permission", "key_create_or_update" },
	{ "lsm/perf_event_open", "perf_event_create_kernel_counter" },
	{ "lsm/uring_override_creds", "io_submit_sqes" },
};

/* Programs that do one job for different signatures of their hook. */
static const char *const variants[][2] = { { "guard_setattr_2", "guard_setattr_3" } };

/* What the programs can read in either of two layouts. Every field not listed here is required. */
static const struct feature {
	const char *layouts[LAYOUTS][LAYOUT_FIELDS];
	const char *promise;  /* that rests on it, or else */
	const char *shortcut; /* and what its loss means */
} features[] = {
	{ .layouts = { { "dentry___short_union.d_shortname.string" }, { "dentry.d_iname" } },
	  .shortcut = "the short-name shortcut is lost: opening a file takes a little longer" },
	{ .layouts = { { "mount___chained.mnt_next_for_sb", "super_block___chained.s_mounts" },
		       { "mount.mnt_instance", "super_block.s_mounts.next" } },
	  .shortcut = "the fresh-mount shortcut is lost: a new mount is refused until the daemon "
		      "has seen it" },
	{ .layouts = { { "file___owner_apart.f_owner" }, { "file.f_owner.pid" } },
	  .promise = OUTSIDERS },
	{ .layouts = { { "cred.cap_effective.val", "cred.cap_permitted.val" },
		       { "cred___words.cap_effective.cap", "cred___words.cap_permitted.cap" } },
	  .promise = PRIVILEGES },
	{ .layouts = { { "pt_regs___x86.orig_ax", "pt_regs___x86.dx", "pt_regs___x86.r10" },
		       { "pt_regs___arm64.syscallno", "pt_regs___arm64.regs" } },
	  .promise = OUTSIDERS },
	{ .layouts = { { "rw_semaphore.count.counter" },
		       { "rw_semaphore___rt.rwbase.readers.counter" } },
	  .promise = FILES },
};

static const char *promise_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(promises); i++)
		if (text_after(name, promises[i].prefix))
			return promises[i].promise;
	return "judge what a sandbox does";
}

static int refuse_kernel(const char *cause, const char *promise, struct error *error)
{
	return fail(error, -EOPNOTSUPP,
		    "%s, so cgfence could not %s. Install a newer cgfence, or report this with the "
		    "output of `uname -a`.",
		    cause, promise);
}

static bool has_nothing_to_guard(const struct btf *kernel, const char *section)
{
	for (size_t i = 0; i < COUNT_OF(optional_hooks); i++)
		if (text_equal(section, optional_hooks[i].section))
			return !types_find_hook(kernel, section) &&
			       btf__find_by_name(kernel, optional_hooks[i].witness) < 0;
	return false;
}

static bool other_variant_fits(const struct btf *kernel, const char *section, const struct btf *own,
			       const char *program)
{
	for (size_t i = 0; i < COUNT_OF(variants); i++)
		for (size_t side = 0; side < 2; side++) {
			if (!text_equal(program, variants[i][side]))
				continue;
			AUTO_FREE char *difference =
				types_compare_hook(kernel, section, own, variants[i][!side]);
			return !difference;
		}
	return false;
}

static int check_hook(struct bpf_program *program, const struct btf *own, const struct btf *kernel,
		      struct error *error)
{
	const enum bpf_prog_type type = bpf_program__type(program);
	const char *section = bpf_program__section_name(program);
	const char *name = bpf_program__name(program);

	/* The other kinds get a context that is part of the kernel's stable interface. */
	if (type != BPF_PROG_TYPE_LSM && type != BPF_PROG_TYPE_TRACING)
		return 0;
	AUTO_FREE char *difference = types_compare_hook(kernel, section, own, name);
	if (!difference)
		return 0;
	if (has_nothing_to_guard(kernel, section) || other_variant_fits(kernel, section, own, name))
		return bpf_program__set_autoload(program, false);
	const char *hook = strchrnul(section, '/') + 1;
	AUTO_FREE char *cause = xasprintf("This kernel's hook %s %s", hook, difference);
	return refuse_kernel(cause, promise_of(hook), error);
}

static bool is_optional(const struct field *field)
{
	for (size_t i = 0; i < COUNT_OF(features); i++)
		for (size_t layout = 0; layout < LAYOUTS; layout++)
			for (size_t j = 0; j < LAYOUT_FIELDS; j++)
				if (text_equal(field->path, features[i].layouts[layout][j]))
					return true;
	return false;
}

struct comparison {
	const struct kernel_types *kernel;
	const struct btf *own;
	const struct fields *fields;
};

/* The plain name of the first field that the kernel lacks, or NULL if it has the layout. */
static char *first_missing(const struct comparison *comparison,
			   const char *const layout[LAYOUT_FIELDS])
{
	for (size_t i = 0; i < LAYOUT_FIELDS && layout[i]; i++) {
		const struct field *used = NULL;

		FOR_EACH(field, comparison->fields)
			if (text_equal(field->path, layout[i]))
				used = field;
		if (!used)
			return xstrdup(layout[i]);
		if (!types_have_field(comparison->kernel, comparison->own, used))
			return field_plain_path(used);
	}
	return NULL;
}

static int check_feature(const struct comparison *comparison, const struct feature *feature,
			 struct strlist *lost, struct error *error)
{
	AUTO_FREE char *first = first_missing(comparison, feature->layouts[0]);
	AUTO_FREE char *second = first_missing(comparison, feature->layouts[1]);

	if (!first || !second)
		return 0;
	AUTO_FREE char *cause = xasprintf("This kernel has neither %s nor %s", first, second);
	if (feature->promise)
		return refuse_kernel(cause, feature->promise, error);
	strlist_adopt(lost, xasprintf("%s, so %s.", cause, feature->shortcut));
	return 0;
}

static int check_field(const struct comparison *comparison, const struct field *field,
		       struct error *error)
{
	if (is_optional(field) || types_have_field(comparison->kernel, comparison->own, field) ||
	    has_nothing_to_guard(comparison->kernel->btf, field->section))
		return 0;
	AUTO_FREE char *path = field_plain_path(field);
	AUTO_FREE char *cause =
		xasprintf("This kernel's field %s is missing or of another type", path);
	return refuse_kernel(cause, promise_of(path), error);
}

static int check_fields(const struct buffer *elf_file, const struct btf *own,
			const struct btf *kernel, struct strlist *lost, struct error *error)
{
	AUTO_TYPES struct kernel_types types = kernel_types_index(kernel);
	AUTO_FIELDS struct fields fields = { 0 };
	const struct comparison comparison = { &types, own, &fields };
	int result = fields_read(elf_file, own, &fields);

	if (result < 0)
		return fail(error, result, "This build's programs lack their relocations.");
	for (size_t i = 0; result == 0 && i < fields.count; i++)
		result = check_field(&comparison, &fields.items[i], error);
	for (size_t i = 0; result == 0 && i < COUNT_OF(features); i++)
		result = check_feature(&comparison, &features[i], lost, error);
	return result;
}

int needs_check(const struct buffer *elf_file, struct bpf_object *object, const struct btf *kernel,
		struct strlist *lost, struct error *error)
{
	const struct btf *own = bpf_object__btf(object);
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		const int result = check_hook(program, own, kernel, error);

		if (result < 0)
			return result;
	}
	return check_fields(elf_file, own, kernel, lost, error);
}
