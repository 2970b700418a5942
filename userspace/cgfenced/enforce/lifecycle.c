#include "cgfenced/enforce/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "cgfenced/core/events.h"
#include "cgfenced/core/records.h"
#include "cgfenced/dns/dns.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/gateway/gateways.h"
#include "cgfenced/report/denials.h"
#include "cgfenced/report/explainer.h"
#include "cgfenced/report/left.h"
#include "cgfenced/systemd/scope.h"
#include "cgroup/cgroup.h"

int sandbox_open_cgroup(struct sandbox *sandbox)
{
	AUTO_CLOSE int cgroup = cgroup_open(&sandbox->daemon->host, sandbox->cgroup_path);
	struct stat status;

	if (cgroup < 0)
		return cgroup;
	/* Whoever owns the parent can remove an empty cgroup and make another of that name. */
	if (sandbox->attached ? cgroup_id(cgroup) != sandbox->cgroup_id
			      : fstat(cgroup, &status) < 0 || status.st_uid != 0)
		return -ENOENT;
	sandbox->cgroup_id = cgroup_id(cgroup);
	sandbox->cgroup = TAKE_FD(cgroup);
	return 0;
}

int sandbox_confine(struct sandbox *sandbox, struct error *error)
{
	const bool is_container = sandbox_is_container(sandbox);
	const uint32_t kind = is_container      ? TRAIT_CONTAINER
			      : sd_booted() > 0 ? TRAIT_INIT_PREPARES
						: 0;

	counters_of(sandbox)->traits = sandbox->attached ? TRAIT_RUNTIME_PREPARES | kind : 0;
	const int result =
		kernel_confine(&sandbox->daemon->kernel, sandbox->cgroup, sandbox->handle,
			       is_container ? HELD_HANDLE : sandbox->parent_handle);

	if (result < 0)
		return fail(error, -EIO, "cannot attach the programs to the cgroup %s: %s",
			    sandbox->cgroup_path, strerror(-result));
	return 0;
}

static void leave_cgroup(struct sandbox *sandbox)
{
	if (sandbox_is_container(sandbox)) {
		cgroup_kill(sandbox->cgroup);
	} else if (sandbox->cgroup >= 0 && sandbox->attached) {
		kernel_set_free(&sandbox->daemon->kernel, sandbox->cgroup);
	} else if (sandbox->cgroup >= 0) {
		AUTO_CLOSE int parent = openat(sandbox->cgroup, "..", O_PATH | O_CLOEXEC);
		const char *name = strrchr(sandbox->cgroup_path, '/') + 1;

		/* A start that failed leaves its child there, which must not run on. */
		if (cgroup_remove(parent, name) < 0) {
			cgroup_kill_and_wait(sandbox->cgroup);
			cgroup_remove(parent, name);
		}
	}
	close_fd(&sandbox->cgroup);
}

void sandbox_dismantle(struct sandbox *sandbox, json_t *stop)
{
	AUTO_STRLIST struct strlist inodes = { 0 };

	leave_cgroup(sandbox);
	gateway_withdraw(sandbox);
	explainer_forget(sandbox);
	dns_close(sandbox);
	left_done(sandbox);
	kernel_release(&sandbox->daemon->kernel, sandbox->handle, &inodes);
	if (stop && inodes.count && !sandbox->parent_handle)
		json_object_set_new(stop, "inodes", json_from_strlist(&inodes));
	if (stop)
		sandbox_publish(sandbox, stop);
	record_remove(sandbox);
	malloc_trim(0); /* a start leaves the heap full of holes */
}

void sandbox_finish(struct sandbox *sandbox, const char *how)
{
	if (sandbox->how_ended)
		return;
	FOR_EACH_SANDBOX(child, sandbox->daemon)
		if (child->parent == sandbox)
			sandbox_finish(child, "ended");
	sd_event_source_disable_unref(TAKE(sandbox->population_watch));
	leave_cgroup(sandbox);
	denials_drain(sandbox->daemon);
	sandbox->ending = true;
	sandbox->how_ended = how;
	left_check(sandbox);
	daemon_wake(sandbox->daemon);
}

static const struct sandbox *find_child(const struct sandbox *sandbox, bool only_running)
{
	FOR_EACH_SANDBOX(child, sandbox->daemon)
		if (child->parent == sandbox && !(only_running && child->how_ended))
			return child;
	return NULL;
}

static void end_if_ready(struct sandbox *sandbox)
{
	struct daemon *daemon = sandbox->daemon;

	denials_flush(sandbox, true);
	if (sandbox->reports.pending || sandbox->reports.left_check || find_child(sandbox, false))
		return;
	denials_log_losses(sandbox, true);
	const unsigned long long refused = counters_of(sandbox)->refused;
	json_t *event = sandbox_event(sandbox, "stop", NULL);
	json_object_set_new(event, "denials", json_integer((json_int_t)refused));
	if (sandbox->attached && sandbox->parent)
		__atomic_add_fetch(&counters_of(sandbox->parent)->refused, refused,
				   __ATOMIC_SEQ_CST);
	const bool left = left_add_to_event(sandbox, event);
	event_say(event, "Sandbox %s %s, after %llu denial%s.%s", sandbox->name, sandbox->how_ended,
		  refused, refused == 1 ? "" : "s",
		  left ? " It left files that could act outside a sandbox." : "");
	daemon->sandboxes[SLOT_OF(sandbox->handle)] = NULL;
	sandbox_dismantle(sandbox, event);
	sandbox_free(&sandbox);
	daemon_wake(daemon);
}

/* The processes of a `run` go back to the cgroup that they came from, or stay in their scope. */
int sandbox_detach(struct sandbox *sandbox, struct error *error)
{
	const struct sandbox *child = find_child(sandbox, true);

	if (child)
		return fail(error, -EBUSY, "sandbox %s runs inside it. Stop or detach that first",
			    child->name);
	scope_make_room(sandbox);
	const int result = sandbox->attached || sandbox->how_ended
				   ? 0
				   : cgroup_move_to_parent(sandbox->cgroup);
	if (result < 0)
		return fail(
			error, -EIO,
			"cannot move every process out of %s: %s. Those left are still confined",
			sandbox->cgroup_path, strerror(-result));
	sandbox_finish(sandbox, "was detached");
	return 0;
}

void sandboxes_finish_if_gone(struct daemon *daemon)
{
	daemon->has_lost_cgroups = false;
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (kernel_member(&daemon->kernel, sandbox->cgroup_id) != sandbox->handle &&
		    !cgroup_exists(sandbox->cgroup))
			sandbox_finish(sandbox, "ended with its cgroup");
}

static void check_population(struct sandbox *sandbox)
{
	sandbox->was_killed = false;
	sandbox->is_empty =
		sandbox->population_watch &&
		!cgroup_is_populated(sd_event_source_get_io_fd(sandbox->population_watch));
	if (sandbox->is_empty && (sandbox->ending || !cgroup_exists(sandbox->cgroup)))
		sandbox_finish(sandbox, "ended");
}

void sandboxes_advance(struct daemon *daemon)
{
	if (daemon->has_lost_cgroups)
		sandboxes_finish_if_gone(daemon);
	FOR_EACH_SANDBOX(sandbox, daemon) {
		if (sandbox->was_killed)
			check_population(sandbox);
		updates_advance(sandbox);
		if (sandbox->how_ended)
			end_if_ready(sandbox);
	}
}

static int on_population(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
			 void *context)
{
	struct sandbox *sandbox = context;

	check_population(sandbox);
	daemon_wake(sandbox->daemon);
	return 0;
}

static int on_leader_exit(sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
			  void *sandbox)
{
	sandbox_kill(sandbox, true);
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

int sandbox_watch(struct sandbox *sandbox, int pidfd, struct error *error)
{
	const int events = openat(sandbox->cgroup, "cgroup.events", O_RDONLY | O_CLOEXEC);
	int result = watch_fd(&sandbox->population_watch, events, EPOLLPRI, on_population, sandbox);

	if (result >= 0 && pidfd >= 0)
		result = watch_fd(&sandbox->leader_watch, fcntl(pidfd, F_DUPFD_CLOEXEC, 3), EPOLLIN,
				  on_leader_exit, sandbox);
	if (result < 0)
		return fail(error, -EIO,
			    "cannot watch the sandbox: the daemon is out of descriptors or memory");
	return 0;
}
