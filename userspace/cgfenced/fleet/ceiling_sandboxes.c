/*
 * A ceiling names the owner's home and follows the symlinks in it, so it is resolved for each
 * sandbox, by a process that has the owner's rights and that the owner cannot trace.
 */
#include <errno.h>

#include "base/text.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/fleet/ceilings.h"

/* Of the spec, which the owner wrote, only the places of a copy and of the state count. */
char *ceilings_question(void *context)
{
	struct sandbox *sandbox = context;
	const struct host_ceilings *host = &sandbox->daemon->fleet->ceilings;
	const struct policy *policy = policy_of(sandbox);
	json_auto_t *question = json_pack(
		"{ss sO s{si sI so so so sO* sO* sO* sO*}}", "op", "resolve", "sources",
		host->sources, "request", "v", 1, "uid", (json_int_t)sandbox->owner, "workspace",
		json_from_bytes(policy->original ?: policy->workspace), "home",
		json_from_bytes(policy->home), "tmp", json_from_bytes(policy->tmp), "mirror_from",
		json_object_get(sandbox->spec, "mirror_from"), "mirror_to",
		json_object_get(sandbox->spec, "mirror_to"), "mirror_git_dirs",
		json_object_get(sandbox->spec, "mirror_git_dirs"), "state",
		json_object_get(sandbox->spec, "state"));

	memcpy(sandbox->renewal.digest, host->digest, sizeof(host->digest));
	return json_to_line(question);
}

static bool is_outdated(const struct sandbox *sandbox)
{
	return !text_equal(sandbox->rules.ceilings->digest,
			   sandbox->daemon->fleet->ceilings.digest);
}

/* Where a source cannot be read, a sandbox's own record is all that is left of its ceiling. */
static bool is_behind(const struct sandbox *sandbox)
{
	const struct fleet *fleet = sandbox->daemon->fleet;
	const struct stored_ceilings *own = sandbox->rules.ceilings;

	if ((own->has_file && fleet->ceilings.problem && !fleet->ceilings.file) ||
	    (own->has_bundle && fleet->bundles.is_damaged))
		return false;
	return !sandbox->parent_handle && !sandbox->ending &&
	       (sandbox->renewal.is_due || is_outdated(sandbox));
}

static void on_shut(void *context, UNUSED const struct change *change, int result,
		    UNUSED const struct error *error)
{
	struct sandbox *sandbox = context;

	sandbox->renewal.is_under_way = false;
	if (result < 0)
		sandbox_kill(sandbox, true);
}

/*
 * One that kept its old ceiling could do what the machine no longer allows. It is not simply ended,
 * as that would set an attached cgroup free.
 */
static void fall_behind(struct sandbox *sandbox, const char *why)
{
	json_auto_t *list = json_loads(
		"[{\"unlisted\":0,\"rules\":" EMPTY_POLICY("an empty ceiling", "") "}]", 0, NULL);
	struct change shut = { CHANGE_CEILINGS, .done = on_shut, .context = sandbox };
	struct error unused;

	job_cancel(&sandbox->renewal.job);
	sandbox->renewal.is_under_way = is_outdated(sandbox);
	if (!is_outdated(sandbox)) {
		publish_health(sandbox->daemon, sandbox, false,
			       "Sandbox %s keeps the ceiling as it was last resolved: %s.",
			       sandbox->name, why);
		return;
	}
	problem_set(sandbox->daemon, sandbox, "ceiling",
		    "Sandbox %s is allowed nothing until root reloads, as it cannot follow the "
		    "ceiling: %s.",
		    sandbox->name, why);
	stored_ceilings_new(list, sandbox->daemon->fleet->ceilings.digest, &shut.ceilings, &unused);
	change_start(sandbox, shut);
}

static void on_renewed(void *context, UNUSED const struct change *change, int result,
		       const struct error *error)
{
	struct sandbox *sandbox = context;

	sandbox->renewal.is_under_way = false;
	if (result == 0)
		problem_clear(sandbox->daemon, sandbox, "ceiling");
	else if (!sandbox->ending)
		fall_behind(sandbox, error->text);
}

static void renew(struct sandbox *sandbox, const json_t *list)
{
	struct change change = { CHANGE_CEILINGS, .is_news = is_outdated(sandbox),
				 .done = on_renewed, .context = sandbox };
	struct error error;

	if (stored_ceilings_new(list, sandbox->daemon->fleet->ceilings.digest, &change.ceilings,
				&error) == 0) {
		change_start(sandbox, change);
		return;
	}
	stored_ceilings_release(&change.ceilings);
	fall_behind(sandbox, error.text);
}

static void on_resolved(void *context, struct job_result *result)
{
	struct sandbox *sandbox = context;
	struct daemon *daemon = sandbox->daemon;

	sandbox->renewal.job = NULL;
	daemon_wake(daemon);
	/* An owner who stops the process must not gain that much time for each sandbox. */
	FOR_EACH_SANDBOX(other, daemon)
		if (result->code == -ETIMEDOUT && other->owner == sandbox->owner &&
		    other->renewal.job)
			fall_behind(other, result->error.text);
	if (result->code != -ETIMEDOUT &&
	    !text_equal(sandbox->renewal.digest, daemon->fleet->ceilings.digest))
		sandbox->renewal = (struct sandbox_renewal){ .is_due = true };
	else if (result->code < 0)
		fall_behind(sandbox, result->error.text);
	else
		renew(sandbox, json_object_get(result->answer, "ceilings"));
}

void ceilings_advance(struct daemon *daemon)
{
	const struct host_ceilings *host = &daemon->fleet->ceilings;

	FOR_EACH_SANDBOX(sandbox, daemon) {
		if (host->check || sandbox->renewal.is_under_way || !is_behind(sandbox))
			continue;
		sandbox->renewal = (struct sandbox_renewal){ .is_under_way = true };
		if (host->digest[0])
			sandbox->renewal.job = job_start(&(struct job_options){
				HELPER_CEILING, sandbox->owner, .as_user = true,
				.lane = LANE_NARROWING, .make_input = ceilings_question,
				.end = on_resolved, .context = sandbox });
		else
			renew(sandbox, NULL);
	}
}

bool ceilings_are_changing(const struct daemon *daemon)
{
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (sandbox->renewal.is_under_way || is_behind(sandbox))
			return true;
	return daemon->fleet->ceilings.check;
}
