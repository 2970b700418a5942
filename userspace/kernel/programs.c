#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/diagnose.h"
#include "kernel/object.h"
#include "util/buffer.h"
#include "util/text.h"

#define ANY_ARGUMENTS (-1)
#define LOG_TAIL_BYTES 6000

/*
 * Stable kernels backport hooks, so these go by the kernel's BTF, never by its version. Where one
 * is missing, an older hook that is always loaded sees the same operations.
 */
static const struct {
	const char *program;
	int arguments;
} optional_programs[] = {
	{ "guard_setattr_2", 2 },
	{ "guard_setattr_3", 3 },
	{ "guard_set_acl", ANY_ARGUMENTS },
	{ "guard_remove_acl", ANY_ARGUMENTS },
	{ "guard_get_acl", ANY_ARGUMENTS },
	{ "guard_file_setattr", ANY_ARGUMENTS },
	{ "guard_ioctl_32", ANY_ARGUMENTS },
};

/* A kernel built without one of these features has nothing there to guard. */
static const char *const configurable_hooks[] = { "key_alloc", "key_permission", "perf_event_open",
						  "uring_override_creds" };

static struct buffer library_log;

static PRINTF_LIKE(2, 0) int keep_warning(enum libbpf_print_level level, const char *format,
					  va_list arguments)
{
	if (level == LIBBPF_WARN) {
		AUTO_FREE char *text = xvasprintf(format, arguments);

		buffer_add_text(&library_log, text);
	}
	return 0;
}

/* How many arguments the program's LSM hook takes, or -ENOENT. */
static int hook_arguments(const struct btf *btf, const char *hook)
{
	AUTO_FREE char *name = xasprintf("bpf_lsm_%s", hook);
	const int function = btf__find_by_name_kind(btf, name, BTF_KIND_FUNC);

	return function < 0 ? -ENOENT
			    : btf_vlen(btf__type_by_id(
				      btf, btf__type_by_id(btf, (uint32_t)function)->type));
}

static bool fits_kernel(const struct btf *btf, const struct bpf_program *program)
{
	const char *hook = text_after(bpf_program__section_name(program), "lsm/");

	for (size_t i = 0; hook && i < COUNT_OF(configurable_hooks); i++)
		if (text_equal(hook, configurable_hooks[i]))
			return hook_arguments(btf, hook) >= 0;
	for (size_t i = 0; hook && i < COUNT_OF(optional_programs); i++) {
		if (!text_equal(bpf_program__name(program), optional_programs[i].program))
			continue;
		const int arguments = hook_arguments(btf, hook);
		return optional_programs[i].arguments == ANY_ARGUMENTS
			       ? arguments >= 0
			       : arguments == optional_programs[i].arguments;
	}
	return true;
}

static int choose_programs(struct bpf_object *object)
{
	struct btf *btf = btf__load_vmlinux_btf();
	struct bpf_program *program;

	if (!btf)
		return -errno;
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, fits_kernel(btf, program));
	const int setattr_arguments = hook_arguments(btf, "inode_setattr");
	btf__free(btf);
	return setattr_arguments == 2 || setattr_arguments == 3 ? 0 : -EOPNOTSUPP;
}

/* The verifier's log ends with its reason. A plain refusal needs none. */
static int explain_failure(int code, struct error *error)
{
	const size_t skipped =
		library_log.length > LOG_TAIL_BYTES ? library_log.length - LOG_TAIL_BYTES : 0;

	if (code != -EPERM)
		fputs(buffer_text(&library_log) + skipped, stderr);
	buffer_done(&library_log);
	host_explain_load_failure(code, error);
	return code;
}

int programs_load(const char *map_folder, struct bpf_object **ret, struct error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "cgfence",
		    .pin_root_path = map_folder);
	size_t size;
	const void *bytes = object_bytes(&size);
	struct bpf_map *map;

	libbpf_set_print(keep_warning);
	AUTO_OBJECT struct bpf_object *object = bpf_object__open_mem(bytes, size, &options);
	if (!object)
		return explain_failure(-errno, error);
	bpf_object__for_each_map(map, object)
		if (!map_folder)
			bpf_map__set_pin_path(map, NULL);
	const int result = choose_programs(object) ?: bpf_object__load(object);
	if (result < 0)
		return explain_failure(result, error);
	buffer_done(&library_log);
	*ret = TAKE(object);
	return 0;
}

static int attach_and_pin(struct bpf_program *program, const char *path)
{
	if (text_after(bpf_program__section_name(program), "cgroup") ||
	    bpf_program__type(program) == BPF_PROG_TYPE_SOCKET_FILTER)
		return bpf_obj_pin(bpf_program__fd(program), path);
	struct bpf_link *link = bpf_program__attach(program);
	if (!link)
		return -errno;
	const int result = bpf_link__pin(link, path);
	bpf_link__destroy(link);
	return result;
}

int programs_attach(struct bpf_object *object, const char *folder, struct error *error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, bpf_program__name(program));
		const int result =
			bpf_program__autoload(program) ? attach_and_pin(program, path) : 0;

		if (result < 0)
			return explain_failure(result, error);
	}
	return 0;
}

void programs_show_statistics(struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			printf("%s %u\n", bpf_program__name(program), info.verified_insns);
	}
}

void object_close(struct bpf_object **object)
{
	bpf_object__close(*object);
}
