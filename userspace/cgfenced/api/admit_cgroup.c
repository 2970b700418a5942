/* The steps that concern a new sandbox's processes and cgroup. */
#include <errno.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfenced/api/admission.h"
#include "cgfenced/core/process.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/mounts.h"
#include "cgfenced/systemd/scope.h"
#include "cgfenced/systemd/units.h"
#include "cgroup/cgroup.h"

/* With no_new_privs it cannot turn into a setuid program, which a sandbox could then trip up. */
int check_child(struct admission *admission, struct error *error)
{
	const struct connection *caller = admission->call->connection;
	struct process_status status;

	admission->sandbox->leader = pid_of_pidfd(caller->received_fd);
	if (admission->sandbox->leader <= 0)
		return fail(error, -EINVAL, "the request came without a pidfd of a living process");
	if (admission->process < 0)
		admission->process = process_open(admission->sandbox->leader);
	if (process_read_status(admission->process, &status) < 0 || status.parent != caller->pid ||
	    !status.no_new_privs || !status.has_one_uid || status.uid != caller->uid)
		return fail(error, -EACCES,
			    "only the caller's own child, with no_new_privs set, can be put in a "
			    "sandbox");
	return 0;
}

static int find_member(int cgroup, void *kernel)
{
	return kernel_member(kernel, cgroup_id(cgroup)) ? -EBUSY : 0;
}

/* Whoever made the cgroup has named the user who may confine or kill what is in it. */
static int check_held(struct admission *admission, struct error *error)
{
	const struct sandbox *sandbox = admission->sandbox;
	AUTO_FREE char *above =
		xasprintf("/" CONTAINER_CGROUP_PREFIX "%u_", admission->call->connection->uid);

	admission->is_held =
		strstr(sandbox->cgroup_path, above) &&
		kernel_member(&sandbox->daemon->kernel, sandbox->cgroup_id) == HELD_HANDLE;
	return admission->is_held ? 0 : fail(error, -EACCES, "that is no new container of yours");
}

int check_attachable(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	struct daemon *daemon = sandbox->daemon;
	const int given = admission->call->connection->received_fd;
	const bool contains = admission->call->request.op == REQUEST_CONTAIN;
	AUTO_FREE char *held = contains ? cgroup_of_pid(pid_of_pidfd(given)) : NULL;
	AUTO_CLOSE int opened = held ? cgroup_open(&daemon->host, held) : -1;
	const int cgroup = contains ? opened : given;
	AUTO_FREE char *own = cgroup_of_pid(getpid());

	/* A unit that restarts wants its name back at once. */
	sandboxes_finish_if_gone(daemon);
	close_fd(&sandbox->cgroup);
	free(sandbox->cgroup_path);
	sandbox->cgroup_id = cgroup_id(cgroup);
	sandbox->cgroup_path = sandbox->cgroup_id ? cgroup_path(&daemon->host, cgroup) : NULL;
	if (!sandbox->cgroup_path || sandbox_open_cgroup(sandbox) < 0)
		return fail(error, -EINVAL,
			    "that is not a cgroup v2 folder. Name one beneath /sys/fs/cgroup");
	if (contains)
		return check_held(admission, error);
	if (!own || path_beneath(own, sandbox->cgroup_path))
		return fail(error, -EINVAL,
			    "that cgroup holds cgfenced itself. Name one further down");
	if (cgroup_walk(sandbox->cgroup, find_member, &daemon->kernel) != 0)
		return fail(error, -EBUSY,
			    "that cgroup is in a sandbox, or holds one. `cgfence ps` lists them");
	return 0;
}

static struct u32_array processes_of(const struct sandbox *sandbox)
{
	struct u32_array processes = { 0 };

	if (sandbox->attached)
		cgroup_processes(sandbox->cgroup, &processes);
	else
		ARRAY_PUSH(&processes, (uint32_t)sandbox->leader);
	return processes;
}

int learn_views(struct admission *admission, struct error *error)
{
	if (admission->has_begun)
		return 0;
	AUTO_U32_ARRAY struct u32_array processes = processes_of(admission->sandbox);
	return mounts_learn_views(admission->sandbox, &processes, error);
}

/* No hook sees a write to a file that is open already. */
int check_no_way_out(struct admission *admission, struct error *error)
{
	AUTO_U32_ARRAY struct u32_array processes = processes_of(admission->sandbox);

	FOR_EACH(pid, &processes) {
		AUTO_CLOSE int process = process_open((pid_t)*pid);

		if (process_can_migrate(process))
			return fail(error, -EBUSY,
				    "process %u has a cgroup.procs open for writing, by which it "
				    "could leave the sandbox. Close that first",
				    *pid);
	}
	return 0;
}

static int make_room_for_limits(struct sandbox *sandbox, char *parent, struct error *error)
{
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(parent);

	cgroup_limits_choose_parent(sandbox, parent);
	if (place.unit && strlen(parent) < place.unit_length && sd_booted() > 0)
		return fail(error, -EOPNOTSUPP,
			    "`limits` cannot be applied while %s has processes at the top of its "
			    "cgroup. Move them to a child cgroup, or take Delegate= out of it",
			    place.unit);
	return 0;
}

/* In its scope, or else beneath the caller's own cgroup, whose limits it then keeps. */
int choose_cgroup(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	AUTO_FREE char *parent = cgroup_of_process(admission->process);
	AUTO_CLOSE int present = parent ? cgroup_open(&sandbox->daemon->host, parent) : -ENOENT;

	if (present < 0)
		return fail(error, -EIO,
			    "cannot find the caller's cgroup: %s. Is cgroup v2 mounted?",
			    strerror(-present));
	if (kernel_member(&sandbox->daemon->kernel, cgroup_id(present)) != sandbox->parent_handle)
		return fail(error, -EBUSY, "that process is in another sandbox than the caller");
	RETURN_ON_ERROR(admission->scope ? scope_take_place(admission->scope, &parent, error)
					 : make_room_for_limits(sandbox, parent, error));
	admission->parent_cgroup = cgroup_open(&sandbox->daemon->host, parent);
	sandbox->cgroup_path = xasprintf("%s/" SANDBOX_CGROUP_PREFIX "%s",
					 text_equal(parent, "/") ? "" : parent, sandbox->id);
	return 0;
}

/*
 * cgroups go by pid, and the child's may just have passed to a stranger, who should come to no
 * harm. From within a sandbox it may as well be a confined one, who must not be let out.
 */
static void let_strangers_out(const struct sandbox *sandbox)
{
	AUTO_U32_ARRAY struct u32_array strangers = { 0 };
	AUTO_CLOSE int top = sandbox->parent ? -1 : cgroup_open(&sandbox->daemon->host, "/");

	cgroup_processes(sandbox->cgroup, &strangers);
	FOR_EACH(pid, &strangers)
		cgroup_enter(top, (pid_t)*pid);
}

int move_child(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	const int pidfd = admission->call->connection->received_fd;

	if (mkdirat(admission->parent_cgroup, strrchr(sandbox->cgroup_path, '/') + 1, 0755) < 0)
		return fail(error, -EIO, "cannot make the cgroup %s: %s", sandbox->cgroup_path,
			    strerror(errno));
	int result = sandbox_open_cgroup(sandbox) ?: scope_pass_filters(admission->scope, sandbox);
	if (result == 0)
		result = pid_of_pidfd(pidfd) == sandbox->leader
				 ? cgroup_enter(sandbox->cgroup, sandbox->leader)
				 : -ESRCH;
	if (result < 0)
		return fail(error, -EIO, "cannot move the command into %s: %s",
			    sandbox->cgroup_path, strerror(-result));
	if (pid_of_pidfd(pidfd) != sandbox->leader) {
		let_strangers_out(sandbox);
		return fail(error, -ESRCH, "the command ended before it was confined");
	}
	scope_vacate(admission->scope);
	return 0;
}
