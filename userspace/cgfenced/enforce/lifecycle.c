#include "cgfenced/enforce/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "base/text.h"
#include "cgfenced/core/process.h"
#include "cgfenced/core/records.h"
#include "cgfenced/enforce/denials.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/net/names.h"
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
	kernel_counters(&sandbox->daemon->kernel, sandbox->handle)->init_prepares =
		sandbox->attached && sd_booted() > 0;
	const int result = kernel_confine(&sandbox->daemon->kernel, sandbox->cgroup,
					  sandbox->handle, sandbox->parent_handle);

	return result < 0 ? fail(error, -EIO, "cannot attach the programs to the cgroup %s: %s",
				 sandbox->cgroup_path, strerror(-result))
			  : 0;
}

void sandbox_dismantle(struct sandbox *sandbox)
{
	const struct kernel *kernel = &sandbox->daemon->kernel;

	if (sandbox->cgroup >= 0 && sandbox->attached) {
		kernel_set_free(kernel, sandbox->cgroup);
	} else if (sandbox->cgroup >= 0) {
		AUTO_CLOSE int parent = openat(sandbox->cgroup, "..", O_PATH | O_CLOEXEC);

		/* A start that failed leaves its child there, which must not run on. */
		if (cgroup_remove(parent, strrchr(sandbox->cgroup_path, '/') + 1) < 0) {
			cgroup_kill_and_wait(sandbox->cgroup);
			cgroup_remove(parent, strrchr(sandbox->cgroup_path, '/') + 1);
		}
	}
	names_end(sandbox);
	kernel_release(kernel, sandbox->handle);
	record_remove(sandbox);
}

/* `how` is the `stop` event's verb. */
static void sandbox_end(struct sandbox *sandbox, const char *how)
{
	struct daemon *daemon = sandbox->daemon;

	FOR_EACH_SANDBOX(child, daemon)
		if (child->parent == sandbox)
			sandbox_end(child, "ended");
	if (sandbox->attached && sandbox->cgroup >= 0)
		kernel_set_free(&daemon->kernel, sandbox->cgroup);
	denials_drain(daemon);
	denials_flush(sandbox, true);
	const unsigned long long refused =
		kernel_counters(&daemon->kernel, sandbox->handle)->refused;
	json_t *event = sandbox_event(sandbox, "stop", NULL);
	json_object_set_new(event, "denials", json_integer((json_int_t)refused));
	const bool left = left_add_to_event(sandbox, event);
	event_say(event, "Sandbox %s %s, after %llu denial%s.%s", sandbox->name, how, refused,
		  refused == 1 ? "" : "s",
		  left ? " It left files that could act outside a sandbox." : "");
	sandbox_publish(sandbox, event);

	daemon->sandboxes[SLOT_OF(sandbox->handle)] = NULL;
	sandbox_dismantle(sandbox);
	answer_stops(sandbox, true);
	sandbox_free(&sandbox);
}

/* The processes of a `run` go back to the cgroup that they came from, or stay in their scope. */
int sandbox_detach(struct sandbox *sandbox, struct error *error)
{
	FOR_EACH_SANDBOX(child, sandbox->daemon)
		if (child->parent == sandbox)
			return fail(error, -EBUSY,
				    "sandbox %s runs inside it. Stop or detach that first",
				    child->name);
	scope_make_room(sandbox);
	const int result = sandbox->attached ? 0 : cgroup_move_to_parent(sandbox->cgroup);
	if (result < 0)
		return fail(
			error, -EIO,
			"cannot move every process out of %s: %s. Those left are still confined",
			sandbox->cgroup_path, strerror(-result));
	sandbox_end(sandbox, "was detached");
	return 0;
}

/* Ends an empty sandbox, once it is known what it left. */
static void sandbox_finish(struct sandbox *sandbox, const char *how)
{
	/* A cgroup that has been removed is always ready to be read. */
	if (sandbox->population_watch)
		sd_event_source_set_enabled(sandbox->population_watch, SD_EVENT_OFF);
	denials_drain(sandbox->daemon);
	left_check(sandbox, sandbox_end, how);
}

static bool is_gone(const struct sandbox *sandbox)
{
	return kernel_member(&sandbox->daemon->kernel, sandbox->cgroup_id) != sandbox->handle &&
	       !cgroup_exists(sandbox->cgroup);
}

void sandbox_finish_if_gone(struct sandbox *sandbox)
{
	if (is_gone(sandbox))
		sandbox_finish(sandbox, "ended with its cgroup");
}

void sandbox_end_if_gone(struct sandbox *sandbox)
{
	if (is_gone(sandbox))
		sandbox_end(sandbox, "ended with its cgroup");
}

static void check_population(struct sandbox *sandbox)
{
	if (cgroup_is_populated(sd_event_source_get_io_fd(sandbox->population_watch)))
		return;
	if (sandbox->ending || !cgroup_exists(sandbox->cgroup))
		sandbox_finish(sandbox, "ended");
	else
		answer_stops(sandbox, false);
}

static int on_population(sd_event_source *source, int fd, uint32_t events, void *sandbox)
{
	(void)source, (void)fd, (void)events;
	check_population(sandbox);
	return 0;
}

void sandbox_kill_soon(struct sandbox *sandbox)
{
	sandbox->ending = true;
	cgroup_kill(sandbox->cgroup);
}

void sandbox_kill(struct sandbox *sandbox, bool then_end)
{
	sandbox->ending |= then_end;
	cgroup_kill(sandbox->cgroup);
	check_population(sandbox);
}

static int on_leader_exit(sd_event_source *source, int fd, uint32_t events, void *sandbox)
{
	(void)fd, (void)events;
	sd_event_source_set_enabled(source, SD_EVENT_OFF);
	sandbox_kill(sandbox, true);
	return 0;
}

int sandbox_watch(struct sandbox *sandbox, int pidfd, struct error *error)
{
	struct daemon *daemon = sandbox->daemon;
	int result = watch_fd(daemon, &sandbox->population_watch,
			      openat(sandbox->cgroup, "cgroup.events", O_RDONLY | O_CLOEXEC),
			      EPOLLPRI, on_population, sandbox);

	if (result >= 0 && pidfd >= 0)
		result = watch_fd(daemon, &sandbox->leader_watch, fcntl(pidfd, F_DUPFD_CLOEXEC, 3),
				  EPOLLIN, on_leader_exit, sandbox);
	return result < 0 ? fail(error, -EIO,
				 "cannot watch the sandbox: the daemon is out of descriptors or "
				 "memory")
			  : 0;
}

/* A pid that has passed to another process is no longer in the sandbox, or else it will do. */
static int reopen_leader(const struct sandbox *sandbox)
{
	AUTO_CLOSE int pidfd = sandbox->attached ? -1 : pidfd_open(sandbox->leader, 0);
	AUTO_CLOSE int process = pidfd < 0 ? -1 : process_open(sandbox->leader);
	AUTO_FREE char *path = process < 0 ? NULL : cgroup_of_process(process);

	return path && path_beneath(path, sandbox->cgroup_path) ? TAKE_FD(pidfd) : -1;
}

/* Every step is one that may have been done before. */
static int resume(struct sandbox *sandbox, struct error *error)
{
	struct kernel *kernel = &sandbox->daemon->kernel;

	sandbox_tell_parent(sandbox);
	if (sandbox_open_cgroup(sandbox) < 0) {
		sandbox_end(sandbox, "ended with its cgroup");
		return 0;
	}
	AUTO_CLOSE int leader = reopen_leader(sandbox);
	sandbox->stale = true;
	deadlines_watch(sandbox);
	int result = kernel_has_table(kernel, SLOT_OF(sandbox->handle))
			     ? 0
			     : tables_refresh(sandbox, error);
	result = result ?: sandbox_confine(sandbox, error) ?: sandbox_watch(sandbox, leader, error);
	/* Without its parent's record, a new table would lack the parent's rules. */
	if (result == 0 &&
	    ((!sandbox->attached && leader < 0) || (sandbox->parent_handle && !sandbox->parent)))
		sandbox_kill(sandbox, true);
	return result;
}

void sandboxes_adopt(struct daemon *daemon)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct error error;

	/* All are known before any is ended, since ending one reads the denials of all. */
	records_list(&paths);
	FOR_EACH(path, &paths) {
		AUTO_SANDBOX struct sandbox *sandbox = sandbox_new(daemon);

		if (record_load(*path, sandbox, &error) < 0) {
			publish_health(daemon, NULL, false,
				       "Cannot read %s: %s. Its sandbox stays confined, but cannot "
				       "be shown or stopped.",
				       *path, error.text);

			continue;
		}
		kernel_counters(&daemon->kernel, sandbox->handle)->handle = sandbox->handle;
		kernel_counters(&daemon->kernel, sandbox->handle)->parent = sandbox->parent_handle;
		tables_note_effective(sandbox);
		names_recall(sandbox);
		left_recall(sandbox);
		struct sandbox **slot = &daemon->sandboxes[SLOT_OF(sandbox->handle)];
		SWAP(*slot, sandbox);
	}
	FOR_EACH_SANDBOX(sandbox, daemon)
		sandbox->parent = sandbox_by_handle(daemon, sandbox->parent_handle);
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (resume(sandbox, &error) < 0)
			publish_health(daemon, sandbox, false, "Cannot take sandbox %s over: %s.",
				       sandbox->name, error.text);
}
