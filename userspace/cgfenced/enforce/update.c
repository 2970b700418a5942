#include "cgfenced/enforce/update.h"

#include <errno.h>
#include <stdio.h>

#include "base/deadline.h"
#include "base/text.h"
#include "cgfenced/core/records.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/enforce/denials.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/tables.h"

/* Other users wait meanwhile. */
#define NARROWING_MS 10000

/* One that kept its old table could do what its parent no longer may. */
static void narrow_descendants(struct sandbox *top)
{
	const int64_t deadline = deadline_in(NARROWING_MS);
	struct error error;

	FOR_EACH_SANDBOX(sandbox, top->daemon) {
		if (sandbox == top || !sandbox_holds(top, sandbox))
			continue;
		if (deadline_left(deadline) == 0)
			error_set(&error, "the nested policies take too long to compile");
		else if (tables_refresh(sandbox, &error) == 0)
			continue;
		publish_health(top->daemon, sandbox, false,
			       "Sandbox %s is ended, as it cannot follow its parent's rules: %s.",
			       sandbox->name, error.text);
		sandbox_kill_soon(sandbox);
	}
}

/* The record changes first: a daemon that dies in between finishes the job when it is back. */
static int commit(struct sandbox *sandbox, struct error *error)
{
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	const int result = tables_compile(sandbox, &table, error) ?: record_save(sandbox, error) ?: tables_install(sandbox, &table, error);

	if (result < 0)
		return result;
	narrow_descendants(sandbox);
	deadlines_watch(sandbox);
	return 0;
}

/* Earlier denials are explained by the rules that made them. */
static void begin(struct sandbox *sandbox)
{
	denials_drain(sandbox->daemon);
	denials_flush(sandbox, false);
}

static int roll_back(struct sandbox *sandbox, int result)
{
	struct error unused;

	record_save(sandbox, &unused);
	return result;
}

int update_policy(struct sandbox *sandbox, struct policy *policy, struct error *error)
{
	AUTO_CEILINGS struct ceilings other = { 0 };
	struct error unused;

	ceilings_copy(&sandbox->ceilings, &other);
	int result = ceilings_extend(&other, policy, error);
	if (result < 0)
		return result;
	begin(sandbox);
	SWAP(sandbox->policy, *policy);
	SWAP(sandbox->ceilings, other);
	result = sandbox_check_mode(sandbox, error) ?: cgroup_limits_apply(sandbox, error) ?: commit(sandbox, error);
	if (result == 0)
		return 0;
	SWAP(sandbox->policy, *policy);
	SWAP(sandbox->ceilings, other);
	cgroup_limits_apply(sandbox, &unused);
	return roll_back(sandbox, result);
}

int update_ceilings(struct sandbox *sandbox, struct ceilings *ceilings, const char *digest,
		    struct error *error)
{
	AUTO_FREE char *before = xstrdup(sandbox->ceiling_digest);

	begin(sandbox);
	SWAP(sandbox->ceilings, *ceilings);
	snprintf(sandbox->ceiling_digest, sizeof(sandbox->ceiling_digest), "%s", digest);
	const int result = commit(sandbox, error);
	if (result < 0) {
		SWAP(sandbox->ceilings, *ceilings);
		snprintf(sandbox->ceiling_digest, sizeof(sandbox->ceiling_digest), "%s", before);
		return roll_back(sandbox, result);
	}
	/* The other rules must not wait for a cgroup that cannot take limits any more. */
	if (cgroup_limits_apply(sandbox, error) < 0)
		publish_health(sandbox->daemon, sandbox, false,
			       "Sandbox %s runs on without the ceiling's limits: %s.",
			       sandbox->name, error->text);
	return 0;
}

static json_t *grant_event(const struct sandbox *sandbox, const char *type,
			   const struct grant *grant)
{
	json_t *event = sandbox_event(sandbox, type, NULL);

	json_object_set_new(event, "grant", json_string(grant->id));
	json_object_update_new(event, grant_describe(grant));
	json_object_del(event, "id");
	return event;
}

int update_grant(struct sandbox *sandbox, struct grant *grant, const char *answers,
		 struct error *error)
{
	if (sandbox->grants.count >= LIMIT_GRANTS)
		return fail(error, -EDQUOT,
			    "a sandbox may have %d grants. Revoke some, or put them in its policy",
			    LIMIT_GRANTS);
	AUTO_CEILINGS struct ceilings other = { 0 };
	ceilings_copy(&sandbox->ceilings, &other);
	int result = ceilings_extend(&other, &grant->rules, error);
	if (result < 0)
		return result;
	begin(sandbox);
	SWAP(sandbox->ceilings, other);
	grant->id = xasprintf("g%u", ++sandbox->grants_made);
	FOR_EACH(rule, &grant->rules.hosts)
		rule->expires = grant->expires;
	ARRAY_PUSH(&sandbox->grants, *grant);
	result = commit(sandbox, error);
	if (result < 0) {
		SWAP(sandbox->ceilings, other);
		sandbox->grants.count--;
		return roll_back(sandbox, result);
	}
	json_t *event = grant_event(sandbox, "grant", grant);
	if (answers)
		json_object_set_new(event, "request", json_from_bytes(answers));
	event_say(event, "User %u has let sandbox %s %s %s.", grant->by, sandbox->name,
		  access_verb(grant->access), grant->target);
	publish(sandbox->daemon, event);
	*grant = (struct grant){ 0 };
	return 0;
}

static void publish_revoke(const struct sandbox *sandbox, const struct grant *grant, json_t *by,
			   const char *how)
{
	json_t *event = grant_event(sandbox, "revoke", grant);

	json_object_set_new(event, "by", by);
	event_say(event, "Sandbox %s may no longer %s %s: grant %s %s.", sandbox->name,
		  access_verb(grant->access), grant->target, grant->id, how);
	publish(sandbox->daemon, event);
}

int update_revoke(struct sandbox *sandbox, const char *id, uid_t by, struct error *error)
{
	size_t index = 0;

	while (index < sandbox->grants.count && !text_equal(sandbox->grants.items[index].id, id))
		index++;
	if (index == sandbox->grants.count)
		return fail(error, -ENOENT,
			    "sandbox %s has no grant \"%s\". `cgfence show %s` lists them",
			    sandbox->name, id, sandbox->name);
	begin(sandbox);
	struct grant grant = grant_list_take(&sandbox->grants, index);
	const int result = commit(sandbox, error);
	if (result < 0) {
		ARRAY_PUSH(&sandbox->grants, grant);
		return roll_back(sandbox, result);
	}
	publish_revoke(sandbox, &grant, json_integer(by), "was revoked");
	grant_done(&grant);
	return 0;
}

static int on_deadline(sd_event_source *source, uint64_t when, void *context)
{
	struct sandbox *sandbox = context;
	const uint64_t now = boot_time_now();
	struct error error;

	(void)source, (void)when;
	if (sandbox->expires != NEVER && sandbox->expires <= now) {
		sandbox_kill(sandbox, true);
		return 0;
	}
	for (size_t index = sandbox->grants.count; index-- > 0;) {
		if (grant_is_in_force(&sandbox->grants.items[index], now))
			continue;
		struct grant grant = grant_list_take(&sandbox->grants, index);
		publish_revoke(sandbox, &grant, json_null(), "has expired");
		grant_done(&grant);
	}
	if (commit(sandbox, &error) < 0) {
		publish_health(sandbox->daemon, sandbox, false,
			       "The other grants of sandbox %s may lapse early: %s.", sandbox->name,
			       error.text);
		deadlines_watch(sandbox);
	}
	return 0;
}

void deadlines_watch(struct sandbox *sandbox)
{
	uint64_t next = sandbox->expires ?: END_OF_TIME;

	FOR_EACH(grant, &sandbox->grants)
		if (grant->expires != NEVER && grant->expires < next)
			next = grant->expires;
	sandbox->deadline_watch = sd_event_source_disable_unref(sandbox->deadline_watch);
	if (next != END_OF_TIME)
		sd_event_add_time(sandbox->daemon->loop, &sandbox->deadline_watch, CLOCK_BOOTTIME,
				  next / 1000 + 1, 1000, on_deadline, sandbox);
}
