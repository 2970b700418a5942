#include "cgfenced/enforce/update.h"

#include <errno.h>

#include "cgfenced/core/health.h"
#include "cgfenced/enforce/changes.h"
#include "cgfenced/enforce/tables.h"

/* The one that has its turn, unless that only waits for nested sandboxes. */
static struct change *open_change(const struct sandbox *sandbox)
{
	struct change *first = STAILQ_FIRST(&sandbox->updates.changes);

	return first && !first->is_committed ? first : NULL;
}

struct change *change_start(struct sandbox *sandbox, struct change change)
{
	struct change *queued = xcalloc(1, sizeof(*queued));

	*queued = change;
	/* A change compiles everything anew, so it need not wait for a mere refresh. */
	if (STAILQ_EMPTY(&sandbox->updates.changes))
		job_cancel(&sandbox->updates.compile);
	STAILQ_INSERT_TAIL(&sandbox->updates.changes, queued, link);
	daemon_wake(sandbox->daemon);
	return queued;
}

static void finish_first(struct sandbox *sandbox, int result, const struct error *error)
{
	AUTO_FREE struct change *change = STAILQ_FIRST(&sandbox->updates.changes);

	job_cancel(&sandbox->updates.compile);
	STAILQ_REMOVE_HEAD(&sandbox->updates.changes, link);
	sd_event_source_disable_unref(TAKE(sandbox->updates.follow_timeout));
	if (change->done)
		change->done(change->context, change, result, error);
	stored_policy_release(&change->policy);
	stored_ceilings_release(&change->ceilings);
	grant_done(&change->grant);
	free(change->answers);
	rule_set_done(&change->next);
	daemon_wake(sandbox->daemon);
}

/* One that kept its old table could do what its parent no longer may. */
static void give_up_on(struct sandbox *sandbox, const char *why)
{
	publish_health(sandbox->daemon, sandbox, false,
		       "Sandbox %s is ended, as it cannot follow its parent's rules: %s.",
		       sandbox->name, why);
	sandbox_kill(sandbox, true);
}

static bool lags_behind(const struct sandbox *nested, const struct sandbox *sandbox)
{
	return nested->updates.must_follow && !nested->ending &&
	       sandbox_holds(sandbox, nested->parent);
}

static int on_follow_timeout(UNUSED sd_event_source *source, UNUSED uint64_t now, void *context)
{
	const struct sandbox *sandbox = context;

	FOR_EACH_SANDBOX(nested, sandbox->daemon)
		if (lags_behind(nested, sandbox))
			give_up_on(nested, "the nested policies take too long to compile");
	return 0;
}

static void pass_down(struct sandbox *sandbox)
{
	sandbox->updates.version++;
	FOR_EACH_SANDBOX(nested, sandbox->daemon) {
		if (!sandbox_holds(sandbox, nested->parent))
			continue;
		nested->updates.must_follow = true;
		job_cancel(&nested->updates.compile);
	}
	timer_set(&sandbox->updates.follow_timeout, LIMIT_FOLLOW_SECONDS * 1000000ULL,
		  on_follow_timeout, sandbox);
}

static void take_refresh(struct sandbox *sandbox, struct job_result *compiled)
{
	struct error error;

	if (table_take(sandbox, &sandbox->rules, compiled, &error) == 0 &&
	    table_install(&sandbox->daemon->kernel, sandbox->handle, compiled, &error) == 0)
		problem_clear(sandbox->daemon, sandbox, "table");
	else if (sandbox->updates.must_follow)
		give_up_on(sandbox, error.text);
	else
		problem_set(sandbox->daemon, sandbox, "table",
			    "Sandbox %s keeps its rules for the earlier mounts: %s.", sandbox->name,
			    error.text);
}

static void on_compiled(void *context, struct job_result *compiled)
{
	struct sandbox *sandbox = context;
	struct change *change = open_change(sandbox);
	struct error error;

	sandbox->updates.compile = NULL;
	daemon_wake(sandbox->daemon);
	const int result = change ? change_commit(sandbox, change, compiled, &error) : 0;
	if (result < 0) {
		finish_first(sandbox, result, &error);
		return;
	}
	if (change) {
		change->is_committed = true;
		pass_down(sandbox);
		updates_watch_deadlines(sandbox);
	} else {
		take_refresh(sandbox, compiled);
	}
	if (change && !change->is_installed)
		return;
	sandbox->updates.mounts_version = sandbox->updates.compiling_for;
	sandbox->updates.must_follow = false;
}

static char *make_question(void *context)
{
	static const unsigned int flags[CHANGE_CEILINGS + 1] = {
		[CHANGE_POLICY] = COMPILE_WIDENS,
		[CHANGE_GRANT] = COMPILE_WIDENS | COMPILE_GRANTING,
	};
	struct sandbox *sandbox = context;
	const struct change *change = open_change(sandbox);

	sandbox->updates.compiling_for = sandbox->daemon->mounts_version;
	return table_question(sandbox, change ? &change->next : &sandbox->rules,
			      change ? flags[change->kind] : 0);
}

static uint32_t lane_of(const struct sandbox *sandbox, const struct change *change)
{
	if (change && change->kind >= CHANGE_REVOKE)
		return LANE_NARROWING;
	if (sandbox->updates.must_follow)
		return LANE_FOLLOWING;
	return change ? LANE_USER : sandbox_outermost(sandbox)->handle;
}

static bool is_followed(const struct sandbox *sandbox)
{
	FOR_EACH_SANDBOX(nested, sandbox->daemon)
		if (lags_behind(nested, sandbox))
			return false;
	return true;
}

/* Fails the changes that are left. */
static void updates_end(struct sandbox *sandbox)
{
	job_cancel(&sandbox->updates.compile);
	sd_event_source_disable_unref(TAKE(sandbox->updates.deadline));
	while (!STAILQ_EMPTY(&sandbox->updates.changes))
		finish_first(sandbox, open_change(sandbox) ? -ENOENT : 0,
			     &(struct error){ "the sandbox has ended" });
}

void updates_advance(struct sandbox *sandbox)
{
	struct sandbox_updates *updates = &sandbox->updates;
	const bool is_stale =
		updates->must_follow || updates->mounts_version != sandbox->daemon->mounts_version;
	struct change *change = open_change(sandbox);
	struct error error;

	if (sandbox->ending) {
		updates_end(sandbox);
		return;
	}
	if (!change && !STAILQ_EMPTY(&updates->changes) && is_followed(sandbox)) {
		finish_first(sandbox, 0, NULL);
		return;
	}
	const int result =
		change && !change->next.policy ? change_prepare(sandbox, change, &error) : 0;
	if (result < 0)
		finish_first(sandbox, result, &error);
	else if (!updates->compile && (change || is_stale))
		updates->compile = job_start(&(struct job_options){
			HELPER_COMPILE, sandbox->user->uid, .lane = lane_of(sandbox, change),
			.make_input = make_question, .end = on_compiled, .context = sandbox });
}

static int on_deadline(UNUSED sd_event_source *source, UNUSED uint64_t when, void *context)
{
	struct sandbox *sandbox = context;

	if (sandbox->expires != NEVER && sandbox->expires <= boot_time_now())
		sandbox_kill(sandbox, true);
	else
		change_start(sandbox, (struct change){ .kind = CHANGE_EXPIRY });
	return 0;
}

void updates_watch_deadlines(struct sandbox *sandbox)
{
	uint64_t next = sandbox->expires ?: END_OF_TIME;

	FOR_EACH(grant, &sandbox->rules.grants)
		if (grant->expires != NEVER && grant->expires < next)
			next = grant->expires;
	sd_event_source_disable_unref(TAKE(sandbox->updates.deadline));
	if (next != END_OF_TIME)
		sd_event_add_time(main_loop(), &sandbox->updates.deadline, CLOCK_BOOTTIME,
				  next / 1000 + 1, 1000, on_deadline, sandbox);
}

uint64_t updates_above(const struct sandbox *sandbox)
{
	uint64_t sum = 0;

	while ((sandbox = sandbox->parent))
		sum += sandbox->updates.version;
	return sum;
}
