#include "cgfenced/enforce/changes.h"

#include <errno.h>

#include "base/text.h"
#include "cgfenced/core/health.h"
#include "cgfenced/core/records.h"
#include "cgfenced/dns/dns.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/gateway/gateways.h"
#include "cgfenced/report/denials.h"

const char *access_verb(const char *access)
{
	if (text_equal(access, "listen"))
		return "listen on port";
	return text_equal(access, "host") || text_equal(access, "socket") ? "reach" : access;
}

static bool has_grant(const struct rule_set *rules, const char *id)
{
	FOR_EACH(grant, &rules->grants)
		if (text_equal(grant->id, id))
			return true;
	return false;
}

/* The one with that id, or with NULL those that have expired. */
static void drop_grants(struct rule_set *rules, const char *id)
{
	const uint64_t now = boot_time_now();
	size_t kept = 0;

	FOR_EACH(grant, &rules->grants)
		if (id ? text_equal(grant->id, id)
		       : grant->expires != NEVER && grant->expires <= now)
			grant_done(grant);
		else
			rules->grants.items[kept++] = *grant;
	rules->grants.count = kept;
}

static int add_grant(struct sandbox *sandbox, struct change *change, struct error *error)
{
	struct grant *grant = &change->grant;
	const json_t *hosts = json_object_get(grant->rules, "hosts");

	if (sandbox->rules.grants.count >= LIMIT_GRANTS)
		return fail(error, -EDQUOT,
			    "a sandbox may have %d grants. Revoke some, or put them in its policy",
			    LIMIT_GRANTS);
	grant->id = xasprintf("g%u", sandbox->grants_made + 1);
	for (size_t i = 0; grant->expires != NEVER && i < json_array_size(hosts); i++)
		json_object_set_new(json_array_get(hosts, i), "expires",
				    json_integer((json_int_t)grant->expires));
	ARRAY_PUSH(&change->next.grants, grant_copy(grant));
	return 0;
}

int change_prepare(struct sandbox *sandbox, struct change *change, struct error *error)
{
	change->next = rule_set_copy(&sandbox->rules);
	if (change->kind == CHANGE_POLICY)
		SWAP(change->next.policy, change->policy);
	if (change->kind == CHANGE_CEILINGS)
		SWAP(change->next.ceilings, change->ceilings);
	if (change->kind == CHANGE_REVOKE && !has_grant(&change->next, change->grant.id))
		return fail(error, -ENOENT,
			    "sandbox %s has no grant \"%s\". `cgfence show %s` lists them",
			    sandbox->name, change->grant.id, sandbox->name);
	if (change->kind == CHANGE_REVOKE || change->kind == CHANGE_EXPIRY)
		drop_grants(&change->next, change->grant.id);
	return change->kind == CHANGE_GRANT ? add_grant(sandbox, change, error) : 0;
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

static void publish_grants(const struct sandbox *sandbox, const struct change *change)
{
	const bool has_expired = change->kind == CHANGE_EXPIRY;

	FOR_EACH(grant, &change->next.grants) {
		if (has_grant(&sandbox->rules, grant->id))
			continue;
		json_t *event = grant_event(sandbox, "revoke", grant);
		json_object_set_new(event, "by",
				    has_expired ? json_null() : json_integer(change->by));
		event_say(event, "Sandbox %s may no longer %s %s: grant %s %s.", sandbox->name,
			  access_verb(grant->access), grant->target, grant->id,
			  has_expired ? "has expired" : "was revoked");
		publish(sandbox->daemon, event);
	}
	if (change->kind != CHANGE_GRANT)
		return;
	json_t *event = grant_event(sandbox, "grant", &change->grant);
	if (change->answers)
		json_object_set_new(event, "request", json_from_bytes(change->answers));
	event_say(event, "User %u has let sandbox %s %s %s.", change->by, sandbox->name,
		  access_verb(change->grant.access), change->grant.target);
	publish(sandbox->daemon, event);
}

static void publish_reload(const struct sandbox *sandbox, const struct change *change,
			   const struct job_result *compiled)
{
	json_t *event = sandbox_event(sandbox, "reload", NULL);
	const struct stored_ceilings *ceilings = sandbox->rules.ceilings;

	if (change->kind == CHANGE_POLICY) {
		json_object_set_new(event, "uid", json_integer(change->by));
		event_say(event, "Sandbox %s has reloaded policy %s.", sandbox->name,
			  policy_of(sandbox)->name);
	} else {
		json_object_set_new(event, "ceilings", stored_ceilings_names(ceilings));
		event_say(event, "Sandbox %s is %s ceiling.", sandbox->name,
			  ceilings->summaries.count ? "under the new" : "no longer under a");
	}
	table_add_rules(event, sandbox, compiled);
	publish(sandbox->daemon, event);
}

/* The record changes first: a daemon that dies in between finishes the job when it is back. */
static int enforce(struct sandbox *sandbox, const struct change *change,
		   struct job_result *compiled, struct error *error)
{
	const bool narrows = change->kind >= CHANGE_REVOKE;

	RETURN_ON_ERROR(table_take(sandbox, &sandbox->rules, compiled, error));
	if (change->kind == CHANGE_POLICY)
		RETURN_ON_ERROR(sandbox_check_mode(sandbox, error)
					?: cgroup_limits_apply(sandbox, error));
	RETURN_ON_ERROR((narrows ? record_save_regardless : record_save)(sandbox, error));
	return table_install(&sandbox->daemon->kernel, sandbox->handle, compiled, error);
}

/* The other rules must not wait for a cgroup that cannot take limits any more, or a full /run. */
static void follow_up(struct sandbox *sandbox, const struct change *change)
{
	const int result = dns_follow_rules(sandbox);
	struct error error;

	problem_clear(sandbox->daemon, sandbox, "names");
	if (result < 0)
		problem_set(sandbox->daemon, sandbox, "names",
			    "Sandbox %s cannot use host names: %s.", sandbox->name,
			    strerror(-result));
	gateway_announce(sandbox);
	if (change->kind != CHANGE_CEILINGS)
		return;
	problem_clear(sandbox->daemon, sandbox, "limits");
	if (cgroup_limits_apply(sandbox, &error) < 0)
		problem_set(sandbox->daemon, sandbox, "limits",
			    "Sandbox %s runs on without the ceiling's limits: %s.", sandbox->name,
			    error.text);
}

int change_commit(struct sandbox *sandbox, struct change *change, struct job_result *compiled,
		  struct error *error)
{
	const size_t table_bytes = sandbox->table_bytes;
	struct error unused;

	/* Earlier denials are explained by the rules that made them. */
	denials_drain(sandbox->daemon);
	denials_flush(sandbox, false);
	SWAP(sandbox->rules, change->next);
	sandbox->grants_made += change->kind == CHANGE_GRANT;
	const int result = enforce(sandbox, change, compiled, error);
	change->is_installed = result == 0;
	if (result == 0)
		problem_clear(sandbox->daemon, sandbox, "table");
	/* The old table has let expired grants go by itself. */
	if (result < 0 && change->kind == CHANGE_EXPIRY) {
		problem_set(sandbox->daemon, sandbox, "table",
			    "The other grants of sandbox %s may lapse early: %s.", sandbox->name,
			    error->text);
	} else if (result < 0) {
		SWAP(sandbox->rules, change->next);
		sandbox->grants_made -= change->kind == CHANGE_GRANT;
		sandbox->table_bytes = table_bytes;
		if (change->kind == CHANGE_POLICY)
			cgroup_limits_apply(sandbox, &unused);
		record_save_regardless(sandbox, &unused);
		return result;
	}
	sandbox->reports.explained_by = 0;
	follow_up(sandbox, change);
	publish_grants(sandbox, change);
	if (change->kind == CHANGE_POLICY || change->is_news)
		publish_reload(sandbox, change, compiled);
	return 0;
}
