#include "cgfenced/core/sandbox.h"

#include <errno.h>
#include <stdio.h>

#include "base/random.h"
#include "base/text.h"
#include "cgfenced/core/summary.h"
#include "cgroup/cgroup.h"

#define CHILDREN_REMEMBERED (4UL * LIMIT_NESTED_SANDBOXES)

struct sandbox *sandbox_new(struct daemon *daemon)
{
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	*sandbox = (struct sandbox){ .daemon = daemon,
				     .problems = json_object(),
				     .dns = { .listeners = { -1, -1, -1, -1 }, .lease_file = -1 },
				     .cgroup = -1 };
	STAILQ_INIT(&sandbox->updates.changes);
	snprintf(sandbox->id, sizeof(sandbox->id), "%0*llx", SANDBOX_ID_DIGITS,
		 (unsigned long long)random_number() >> (64 - 4 * SANDBOX_ID_DIGITS));
	return sandbox;
}

void sandbox_free(struct sandbox **pointer)
{
	AUTO_FREE struct sandbox *sandbox = TAKE(*pointer);

	if (!sandbox)
		return;
	if (sandbox->user)
		sandbox->user->sandboxes--;
	job_cancel(&sandbox->renewal.job);
	sd_event_source_disable_unref(sandbox->population_watch);
	sd_event_source_disable_unref(sandbox->leader_watch);
	close_fd(&sandbox->cgroup);
	free(sandbox->name);
	free(sandbox->purpose);
	free(sandbox->cgroup_path);
	strlist_done(&sandbox->command);
	strlist_done(&sandbox->children);
	log_quota_done(&sandbox->log_quota);
	rule_set_done(&sandbox->rules);
	summary_done(&sandbox->dns.rules);
	json_decref(sandbox->dns.secrets);
	json_decref(sandbox->spec);
	json_decref(sandbox->problems);
	mounts_done(&sandbox->own_view);
}

int sandbox_find(const struct daemon *daemon, uid_t viewer, const char *name, struct sandbox **ret,
		 struct error *error)
{
	size_t running = 0;

	*ret = NULL;
	FOR_EACH_SANDBOX(sandbox, daemon) {
		if (!sandbox_is_visible(sandbox, viewer))
			continue;
		if (text_equal(sandbox->id, name)) {
			*ret = sandbox;
			return 0;
		}
		/* One that has all but ended may have passed its name on. */
		if (text_equal(sandbox->name, name) && (sandbox->how_ended ? !*ret : ++running))
			*ret = sandbox;
	}
	if (running > 1)
		return fail(
			error, -EEXIST,
			"several users have a sandbox named \"%s\". Use its id from `cgfence ps`",
			name);
	if (!*ret)
		return fail(error, -ENOENT,
			    "there is no sandbox named \"%s\". `cgfence ps` lists yours", name);
	return 0;
}

struct sandbox *sandbox_by_handle(const struct daemon *daemon, uint32_t handle)
{
	struct sandbox *sandbox =
		SLOT_OF(handle) < LIMIT_SANDBOXES ? daemon->sandboxes[SLOT_OF(handle)] : NULL;

	return sandbox && sandbox->handle == handle ? sandbox : NULL;
}

void sandbox_tell_parent(const struct sandbox *sandbox)
{
	struct strlist *children = sandbox->parent ? &sandbox->parent->children : NULL;

	if (!children || strlist_has(children, sandbox->id))
		return;
	if (children->count == CHILDREN_REMEMBERED) {
		free(children->items[0]);
		memmove(children->items, children->items + 1,
			--children->count * sizeof(*children->items));
	}
	strlist_add(children, sandbox->id);
}

bool sandbox_holds(const struct sandbox *sandbox, const struct sandbox *other)
{
	while (other && other != sandbox)
		other = other->parent;
	return other;
}

struct sandbox *sandbox_outermost(const struct sandbox *sandbox)
{
	while (sandbox->parent)
		sandbox = sandbox->parent;
	return (struct sandbox *)sandbox;
}

const struct sandbox *sandbox_next_layer(const struct sandbox *sandbox)
{
	do
		sandbox = sandbox->parent;
	while (sandbox && policy_of(sandbox)->audit);
	return sandbox;
}

int sandbox_check_mode(const struct sandbox *sandbox, struct error *error)
{
	const bool audits = policy_of(sandbox)->audit;

	FOR_EACH_SANDBOX(other, sandbox->daemon)
		if (!audits && policy_of(other)->audit && sandbox_holds(sandbox, other))
			return fail(error, -EBUSY,
				    "sandbox %s runs inside it in audit mode. Stop that first",
				    other->name);
	if (audits && sandbox_next_layer(sandbox))
		return fail(error, -EACCES,
			    "audit mode is not possible inside a sandbox that enforces. Leave out "
			    "--audit");
	return 0;
}

void sandbox_kill(struct sandbox *sandbox, bool then_end)
{
	sandbox->ending |= then_end;
	sandbox->was_killed = true;
	sandbox->is_empty = false;
	cgroup_kill(sandbox->cgroup);
	daemon_wake(sandbox->daemon);
}

json_t *sandbox_describe(const struct sandbox *sandbox)
{
	AUTO_FREE char *folder = cgroup_folder(&sandbox->daemon->host, sandbox->cgroup_path);
	AUTO_U32_ARRAY struct u32_array processes = { 0 };
	const struct policy *policy = policy_of(sandbox);
	const char *original = policy_of(sandbox_outermost(sandbox))->original;

	if (sandbox->cgroup >= 0)
		cgroup_processes(sandbox->cgroup, &processes);
	return json_pack(
		"{so ss sI ss so ss so so ss si so so ss? so ss sI sI ss so so}", "name",
		json_from_bytes(sandbox->name), "id", sandbox->id, "owner",
		(json_int_t)sandbox->owner, "kind", sandbox->attached ? "attach" : "run", "policy",
		json_from_bytes(policy->name), "mode", policy->audit ? "audit" : "enforce",
		"workspace", json_from_bytes(policy->workspace), "cgroup", json_from_bytes(folder),
		"started", sandbox->started, "pid", sandbox->leader, "command",
		json_from_strlist(&sandbox->command), "purpose", json_from_bytes(sandbox->purpose),
		"parent", sandbox->parent ? sandbox->parent->name : NULL, "expires",
		deadline_to_json(sandbox->expires), "digest", sandbox->rules.digest, "processes",
		(json_int_t)processes.count, "denials", (json_int_t)counters_of(sandbox)->refused,
		"world", original ? "copy" : "live", "ceilings",
		stored_ceilings_names(ceilings_of(sandbox)), "original", json_from_bytes(original));
}
