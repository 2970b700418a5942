/*
 * A ceiling names the owner's home and follows the symlinks in it, so it is resolved for each
 * sandbox, by a process that has the owner's rights and that the owner cannot trace.
 */
#include <errno.h>
#include <stdio.h>

#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/core/jobs.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/fleet/bundles.h"
#include "cgfenced/fleet/ceilings.h"

/* The resolving of a running sandbox's ceilings. The sandbox may end meanwhile. */
struct renewal {
	struct daemon *daemon;
	uint32_t handle;
	uid_t owner;
	char digest[DIGEST_TEXT_BYTES];
};

static json_t *question_about(const struct daemon *daemon, const struct policy_request *request,
			      const struct policy *policy, uid_t owner)
{
	const struct policy_request subject = ceiling_subject(request, policy, owner);

	return json_pack("{ss sO so}", "op", "resolve", "sources", daemon->ceilings->sources,
			 "request", policy_request_to_json(&subject));
}

json_t *sandbox_ceilings_to_json(const struct sandbox *sandbox)
{
	return json_pack("{ss so}", "digest", sandbox->ceiling_digest, "ceilings",
			 ceilings_to_json(&sandbox->ceilings));
}

int sandbox_take_ceilings(struct sandbox *sandbox, const json_t *resolved, struct error *error)
{
	snprintf(sandbox->ceiling_digest, sizeof(sandbox->ceiling_digest), "%s",
		 json_get_text(resolved, "digest") ?: "");
	return ceilings_from_json(json_object_get(resolved, "ceilings"), &sandbox->ceilings, error)
		       ?: ceilings_extend(&sandbox->ceilings, &sandbox->policy, error);
}

static void on_resolved(void *context, int result, json_t *answer, const struct error *error)
{
	struct connection *connection = context;

	connection->job = NULL;
	if (result < 0)
		json_object_set_new(connection->ceilings, "error", json_from_bytes(error->text));
	else
		json_object_set(connection->ceilings, "ceilings",
				json_object_get(answer, "ceilings"));
	connection_resume(connection);
}

int ceilings_for_request(struct call *call, uid_t owner)
{
	struct daemon *daemon = call->daemon;
	struct connection *connection = call->connection;
	const struct host_ceilings *host = daemon->ceilings;

	ceilings_notice_file(daemon);
	const bool awaits_first_bundle = !daemon->bundles->bundle && daemon->bundles->job;
	if (host->check || connection->job || awaits_first_bundle)
		return -EINPROGRESS;
	AUTO_FREE char *obstacle = ceilings_obstacle(daemon);
	if (obstacle)
		return fail(&call->error, -ENOTRECOVERABLE, "%s", obstacle);
	if (!host->digest[0])
		return 0;
	if (!text_equal(json_get_text(connection->ceilings, "digest"), host->digest)) {
		json_decref(connection->ceilings);
		connection->ceilings = json_pack("{ss}", "digest", host->digest);
		connection->job = job_start(
			daemon, JOB_CEILING, owner,
			question_about(daemon, &call->request.source, &call->request.policy, owner),
			on_resolved, connection);
		return -EINPROGRESS;
	}
	AUTO_FREE char *why = json_to_bytes(json_object_get(connection->ceilings, "error"));
	if (!json_object_get(connection->ceilings, "ceilings"))
		return fail(&call->error, -EINVAL, "cannot apply the ceiling: %s",
			    why ?: "it was not resolved");
	call->request.ceilings = connection->ceilings;
	return 0;
}

/* Where a source cannot be read, a sandbox's own record is all that is left of its ceiling. */
static bool has_lost_its_source(const struct sandbox *sandbox)
{
	const struct daemon *daemon = sandbox->daemon;
	const bool lacks_file = daemon->ceilings->problem && !daemon->ceilings->file;

	FOR_EACH_CEILING(ceiling, &sandbox->ceilings)
	if (text_equal(ceiling->name, CEILING_FILE) ? lacks_file : daemon->bundles->is_damaged)
		return true;
	return false;
}

static bool is_outdated(const struct sandbox *sandbox)
{
	return !text_equal(sandbox->ceiling_digest, sandbox->daemon->ceilings->digest);
}

static bool is_behind(const struct sandbox *sandbox)
{
	return !sandbox->parent_handle && !sandbox->ending && !has_lost_its_source(sandbox) &&
	       (sandbox->ceiling_doubted || is_outdated(sandbox));
}

/*
 * One that kept its old ceiling could do what the machine no longer allows. It is not simply ended,
 * as that would set an attached cgroup free.
 */
static void fall_behind(struct sandbox *sandbox, const char *why)
{
	AUTO_CEILINGS struct ceilings shut = { 0 };
	struct error unused;

	publish_health(sandbox->daemon, sandbox, false,
		       is_outdated(sandbox)
			       ? "Sandbox %s is allowed nothing until root reloads, as it cannot "
				 "follow the ceiling: %s."
			       : "Sandbox %s keeps the ceiling as it was last resolved: %s.",
		       sandbox->name, why);
	sandbox->ceiling_doubted = false;
	ceilings_shut(&shut);
	if (is_outdated(sandbox) &&
	    update_ceilings(sandbox, &shut, sandbox->daemon->ceilings->digest, &unused) < 0)
		sandbox_kill_soon(sandbox);
}

static void announce(struct sandbox *sandbox)
{
	json_t *event = sandbox_event(sandbox, "reload", NULL);

	json_object_set_new(event, "ceilings", ceilings_names(&sandbox->ceilings));
	event_say(event,
		  sandbox->ceilings.count ? "Sandbox %s is under the new ceiling."
					  : "Sandbox %s is no longer under a ceiling.",
		  sandbox->name);
	sandbox_add_rules(sandbox, event);
	publish(sandbox->daemon, event);
}

static void renew(struct sandbox *sandbox, const json_t *list)
{
	AUTO_CEILINGS struct ceilings ceilings = { 0 };
	const bool is_news = is_outdated(sandbox);
	struct error error;
	int result = ceilings_from_json(list, &ceilings, &error)
			     ?: ceilings_extend(&ceilings, &sandbox->policy, &error);

	FOR_EACH(grant, &sandbox->grants)
		result = result ?: ceilings_extend(&ceilings, &grant->rules, &error);
	sandbox->ceiling_doubted = false;
	if ((result
		     ?: update_ceilings(sandbox, &ceilings, sandbox->daemon->ceilings->digest,
					&error)) < 0)
		fall_behind(sandbox, error.text);
	else if (is_news)
		announce(sandbox);
}

static void on_renewed(void *context, int result, json_t *answer, const struct error *error)
{
	AUTO_FREE struct renewal *renewal = context;
	struct daemon *daemon = renewal->daemon;
	struct host_ceilings *host = daemon->ceilings;

	FOR_EACH(slot, &host->renewals)
		if (*slot == renewal)
			*slot = host->renewals.items[--host->renewals.count];
	sd_event_source_set_enabled(host->catch_up, SD_EVENT_ONESHOT);
	FOR_EACH_SANDBOX(sandbox, daemon) {
		const bool is_it = sandbox->handle == renewal->handle;

		if (sandbox->owner != renewal->owner || !is_behind(sandbox))
			continue;
		/* An owner who stops the process must not gain that much time for each sandbox. */
		if (result == -ETIMEDOUT)
			fall_behind(sandbox, error->text);
		else if (is_it && text_equal(renewal->digest, host->digest))
			result < 0 ? fall_behind(sandbox, error->text)
				   : renew(sandbox, json_object_get(answer, "ceilings"));
	}
}

static bool is_being_renewed(const struct host_ceilings *host, uid_t owner)
{
	FOR_EACH(renewal, &host->renewals)
		if ((*renewal)->owner == owner)
			return true;
	return false;
}

static void start_renewal(struct sandbox *sandbox)
{
	struct daemon *daemon = sandbox->daemon;
	struct renewal *renewal = xcalloc(1, sizeof(*renewal));

	*renewal = (struct renewal){ daemon, sandbox->handle, sandbox->owner, "" };
	memcpy(renewal->digest, daemon->ceilings->digest, sizeof(renewal->digest));
	ARRAY_PUSH(&daemon->ceilings->renewals, renewal);
	job_start(daemon, JOB_CEILING, sandbox->owner,
		  question_about(daemon, &sandbox->source, &sandbox->policy, sandbox->owner),
		  on_renewed, renewal);
}

int ceilings_catch_up(sd_event_source *source, void *context)
{
	struct daemon *daemon = context;
	const struct host_ceilings *host = daemon->ceilings;

	FOR_EACH_SANDBOX(sandbox, daemon) {
		if (host->check || !is_behind(sandbox) || is_being_renewed(host, sandbox->owner))
			continue;
		if (host->digest[0])
			start_renewal(sandbox);
		else
			renew(sandbox, NULL);
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	}
	connections_resume(daemon);
	return 0;
}

bool ceilings_are_changing(const struct daemon *daemon)
{
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (is_behind(sandbox))
			return true;
	return daemon->ceilings->check;
}
