/* Putting a cgroup under the programs, and taking it out again. */
#include <bpf/bpf.h>
#include <errno.h>

#include "base/text.h"
#include "cgroup/cgroup.h"
#include "kernel/kernel.h"

#define PROGRAMS_PER_HOOK 64 /* the kernel's own limit */
#define NAME_PREFIX "cgf_"

struct tagging {
	const struct kernel *kernel;
	uint32_t handle, parent;
	int top; /* the sandbox's own cgroup */
};

/* A descriptor of the program, of any build, that the cgroup has on this hook. */
static int find_attached(int cgroup, int attach_type, uint32_t *ret_id)
{
	uint32_t ids[PROGRAMS_PER_HOOK], count = COUNT_OF(ids);
	const int result = bpf_prog_query(cgroup, attach_type, 0, NULL, ids, &count);

	for (uint32_t i = 0; result == 0 && i < count; i++) {
		AUTO_CLOSE int program = bpf_prog_get_fd_by_id(ids[i]);
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		*ret_id = ids[i];
		if (bpf_obj_get_info_by_fd(program, &info, &size) == 0 &&
		    text_after(info.name, NAME_PREFIX))
			return TAKE_FD(program);
	}
	return -ENOENT;
}

/* An attachment without a link lasts as long as the cgroup, and is replaced with no gap. */
static int attach(int cgroup, const struct cgroup_program *program)
{
	LIBBPF_OPTS(bpf_prog_attach_opts, options, .flags = BPF_F_ALLOW_MULTI);
	uint32_t id = 0;
	AUTO_CLOSE int old = find_attached(cgroup, program->attach_type, &id);

	if (old >= 0 && id == program->id)
		return 0;
	if (old >= 0) {
		options.flags |= BPF_F_REPLACE;
		options.replace_prog_fd = old;
	}
	return bpf_prog_attach_opts(program->fd, cgroup, program->attach_type, &options);
}

static int tag(int cgroup, void *context)
{
	const struct tagging *tagging = context;
	const uint64_t id = cgroup_id(cgroup);
	const uint32_t present = kernel_member(tagging->kernel, id);

	if (tagging->handle && cgroup != tagging->top && present && present != tagging->parent)
		return 0;
	if (tagging->handle)
		return kernel_add_member(tagging->kernel, id, tagging->handle);
	kernel_drop_member(tagging->kernel, id);
	return 0;
}

/*
 * A parent is tagged before its children are listed, and the kernel tags any made after that, so
 * none is missed. A task cannot leave a tagged cgroup, so nothing needs to be frozen meanwhile.
 */
int kernel_confine(const struct kernel *kernel, int cgroup, uint32_t handle, uint32_t parent)
{
	FOR_EACH(program, &kernel->cgroup_programs)
		if (!parent || parent == HELD_HANDLE)
			RETURN_ON_ERROR(attach(cgroup, program));
	return cgroup_walk(cgroup, tag, &(struct tagging){ kernel, handle, parent, cgroup });
}

void kernel_set_free(const struct kernel *kernel, int cgroup)
{
	cgroup_walk(cgroup, tag, &(struct tagging){ kernel, 0, 0, cgroup });
	FOR_EACH(program, &kernel->cgroup_programs) {
		uint32_t id;
		AUTO_CLOSE int attached = find_attached(cgroup, program->attach_type, &id);

		if (attached >= 0)
			bpf_prog_detach2(attached, cgroup, program->attach_type);
	}
}
