#include "cgfenced/enforce/adopt.h"

#include <sys/pidfd.h>

#include "base/text.h"
#include "cgfenced/core/health.h"
#include "cgfenced/core/process.h"
#include "cgfenced/core/records.h"
#include "cgfenced/dns/dns.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/gateway/gateways.h"
#include "cgfenced/report/denials.h"
#include "cgfenced/report/left.h"

static void load(struct daemon *daemon, const char *id)
{
	AUTO_SANDBOX struct sandbox *sandbox = sandbox_new(daemon);
	struct error error;

	if (record_load(id, sandbox, &error) < 0 || daemon->sandboxes[SLOT_OF(sandbox->handle)]) {
		problem_set(daemon, NULL, id,
			    "Cannot read " RECORD_DIR
			    "/%s.json: it is damaged, or from a newer cgfence. Its sandbox stays "
			    "confined, but cannot be shown or stopped.",
			    id);
		return;
	}
	counters_of(sandbox)->handle = sandbox->handle;
	counters_of(sandbox)->parent = sandbox->parent_handle;
	dns_recall(sandbox);
	denials_recall(sandbox);
	left_recall(sandbox);
	struct sandbox **slot = &daemon->sandboxes[SLOT_OF(sandbox->handle)];
	*slot = TAKE(sandbox);
}

/* A pid that has passed to another process is no longer in the sandbox, or else it will do. */
static int reopen_leader(const struct sandbox *sandbox)
{
	AUTO_CLOSE int pidfd = sandbox->attached ? -1 : pidfd_open(sandbox->leader, 0);
	AUTO_FREE char *path = pidfd < 0 ? NULL : cgroup_of_pid(sandbox->leader);

	return path && path_beneath(path, sandbox->cgroup_path) ? TAKE_FD(pidfd) : -1;
}

/* Every step is one that may have been done before. Its table is compiled again afterwards. */
static int resume(struct sandbox *sandbox, struct error *error)
{
	AUTO_CLOSE int leader = reopen_leader(sandbox);
	const int result = sandbox_confine(sandbox, error) ?: sandbox_watch(sandbox, leader, error);

	updates_watch_deadlines(sandbox);
	/* Without its parent's record, a new table would lack the parent's rules. */
	if ((!sandbox->attached && leader < 0) || (sandbox->parent_handle && !sandbox->parent))
		sandbox_kill(sandbox, true);
	return result ?: dns_open(sandbox, error);
}

/* Each step is done for all before the next, since a sandbox's depends on its relatives'. */
void sandboxes_adopt(struct daemon *daemon)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	struct error error;

	denials_recall(daemon->outside);
	records_list(&ids);
	FOR_EACH(id, &ids)
		load(daemon, *id);
	FOR_EACH_SANDBOX(sandbox, daemon)
		sandbox->parent = sandbox_by_handle(daemon, sandbox->parent_handle);
	FOR_EACH_SANDBOX(sandbox, daemon) {
		sandbox_tell_parent(sandbox);
		kernel_join_accounts(&daemon->kernel, sandbox->handle,
				     sandbox_outermost(sandbox)->handle, sandbox->user->index);
		if (sandbox_open_cgroup(sandbox) == 0 && resume(sandbox, &error) < 0)
			problem_set(daemon, sandbox, "adopt", "Cannot take sandbox %s over: %s.",
				    sandbox->name, error.text);
	}
	kernel_retire_others(&daemon->kernel);
	kernel_recount(&daemon->kernel);
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (sandbox->cgroup < 0)
			sandbox_finish(sandbox, "ended with its cgroup");
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (!sandbox->how_ended)
			gateway_announce(sandbox);
}
