#include "cgfenced/core/sandbox.h"

#include <errno.h>
#include <stdio.h>

#include "base/random.h"
#include "base/text.h"
#include "cgroup/cgroup.h"

/* Each may take an entry in the machine's map of filesystems, which one user must not fill. */
#define MOUNT_CHARGE (32 << 10)
#define CHILDREN_REMEMBERED (4UL * LIMIT_NESTED_SANDBOXES)
#define TURN_NS NANOSECONDS
#define TURNS_IN_A_BURST 120

void sandbox_make_id(char ret[static SANDBOX_ID_DIGITS + 1])
{
	snprintf(ret, SANDBOX_ID_DIGITS + 1, "%0*llx", SANDBOX_ID_DIGITS,
		 (unsigned long long)random_number() >> (64 - 4 * SANDBOX_ID_DIGITS));
}

struct sandbox *sandbox_new(struct daemon *daemon)
{
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	sandbox->daemon = daemon;
	sandbox->cgroup = -1;
	sandbox_make_id(sandbox->id);
	return sandbox;
}

void sandbox_free(struct sandbox **pointer)
{
	struct sandbox *sandbox = TAKE(*pointer);

	if (!sandbox)
		return;
	sd_event_source_disable_unref(sandbox->population_watch);
	sd_event_source_disable_unref(sandbox->leader_watch);
	sd_event_source_disable_unref(sandbox->deadline_watch);
	close_fd(&sandbox->cgroup);
	free(sandbox->name);
	free(sandbox->purpose);
	free(sandbox->cgroup_path);
	strlist_done(&sandbox->command);
	strlist_done(&sandbox->children);
	log_quota_done(&sandbox->log_quota);
	left_done(&sandbox->left);
	policy_done(&sandbox->policy);
	policy_done(&sandbox->effective);
	ceilings_done(&sandbox->ceilings);
	grant_list_done(&sandbox->grants);
	policy_request_done(&sandbox->source);
	mounts_done(&sandbox->own_view);
	free(sandbox);
}

int sandbox_find(const struct daemon *daemon, uid_t viewer, const char *name, struct sandbox **ret,
		 struct error *error)
{
	size_t found = 0;

	FOR_EACH_SANDBOX(sandbox, daemon) {
		if (viewer != 0 && sandbox->owner != viewer)
			continue;
		if (text_equal(sandbox->id, name)) {
			*ret = sandbox;
			return 0;
		}
		if (text_equal(sandbox->name, name) && found++ == 0)
			*ret = sandbox;
	}
	if (found > 1)
		return fail(
			error, -EEXIST,
			"several users have a sandbox named \"%s\". Use its id from `cgfence ps`",
			name);
	return found ? 0
		     : fail(error, -ENOENT,
			    "there is no sandbox named \"%s\". `cgfence ps` lists yours", name);
}

struct sandbox *sandbox_by_handle(const struct daemon *daemon, uint32_t handle)
{
	struct sandbox *sandbox =
		SLOT_OF(handle) < LIMIT_SANDBOXES ? daemon->sandboxes[SLOT_OF(handle)] : NULL;

	return sandbox && sandbox->handle == handle ? sandbox : NULL;
}

static size_t bytes_of(const struct sandbox *sandbox)
{
	return sandbox->table_bytes + sandbox->record_bytes + sandbox->left.bytes +
	       sandbox->own_view.count * MOUNT_CHARGE;
}

int sandbox_check_quota(const struct sandbox *sandbox, struct error *error)
{
	size_t count = 1, bytes = bytes_of(sandbox);

	FOR_EACH_SANDBOX(other, sandbox->daemon) {
		if (other == sandbox || other->quota_uid != sandbox->quota_uid)
			continue;
		count++;
		bytes += bytes_of(other);
	}
	if (count > LIMIT_SANDBOXES_PER_USER)
		return fail(
			error, -EDQUOT,
			"a user may have %d sandboxes at once. End some: `cgfence ps` lists them",
			LIMIT_SANDBOXES_PER_USER);
	if (bytes > LIMIT_TABLE_BYTES_PER_USER)
		return fail(error, -EDQUOT,
			    "a user's policies may take %d MiB together. End some sandboxes, or "
			    "use fewer rules",
			    LIMIT_TABLE_BYTES_PER_USER >> 20);
	return 0;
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

const struct sandbox *sandbox_top(const struct sandbox *sandbox)
{
	while (sandbox->parent)
		sandbox = sandbox->parent;
	return sandbox;
}

const struct sandbox *sandbox_next_layer(const struct sandbox *sandbox)
{
	do
		sandbox = sandbox->parent;
	while (sandbox && sandbox->policy.audit);
	return sandbox;
}

int sandbox_check_mode(const struct sandbox *sandbox, struct error *error)
{
	FOR_EACH_SANDBOX(other, sandbox->daemon)
		if (!sandbox->policy.audit && other->policy.audit && sandbox_holds(sandbox, other))
			return fail(error, -EBUSY,
				    "sandbox %s runs inside it in audit mode. Stop that first",
				    other->name);
	if (sandbox->policy.audit && sandbox_next_layer(sandbox))
		return fail(error, -EACCES,
			    "audit mode is not possible inside a sandbox that enforces. Leave out "
			    "--audit");
	return 0;
}

int sandbox_spend_turn(struct sandbox *sandbox, struct error *error)
{
	const uint64_t now = boot_time_now();

	while (sandbox->parent)
		sandbox = sandbox->parent;
	if (sandbox_log_quota_level(sandbox) == LOG_QUOTA_SPENT)
		return fail(error, -EDQUOT,
			    "this sandbox has filled its share of the event log. Wait, start a new "
			    "one, or raise `log.max_size` in cgfenced.yaml");
	if (sandbox->busy_until > now + TURNS_IN_A_BURST * TURN_NS)
		return fail(error, -EDQUOT,
			    "a sandbox may make %d requests or children in a burst, then one a "
			    "second. Wait a little",
			    TURNS_IN_A_BURST);
	sandbox->busy_until = (sandbox->busy_until > now ? sandbox->busy_until : now) + TURN_NS;
	return 0;
}

void sandbox_add_rules(struct sandbox *sandbox, json_t *event)
{
	json_t *rules = rules_to_json(&sandbox->effective);

	rules_digest(rules, sandbox->digest);
	json_object_set_new(event, "digest", json_string(sandbox->digest));
	json_object_set_new(event, "rules", rules);
}

static const char *digest_of(struct sandbox *sandbox)
{
	json_auto_t *unused = json_object();

	if (!sandbox->digest[0])
		sandbox_add_rules(sandbox, unused);
	return sandbox->digest;
}

json_t *sandbox_describe(struct sandbox *sandbox)
{
	AUTO_FREE char *folder = cgroup_folder(&sandbox->daemon->host, sandbox->cgroup_path);
	AUTO_U32_ARRAY struct u32_array processes = { 0 };

	cgroup_processes(sandbox->cgroup, &processes);
	json_t *facts = json_pack(
		"{s:o,s:s,s:I,s:s,s:o,s:s,s:o,s:o,s:s,s:i,s:o,s:o,s:s?,s:o,s:s,s:I,s:I}", "name",
		json_from_bytes(sandbox->name), "id", sandbox->id, "owner",
		(json_int_t)sandbox->owner, "kind", sandbox->attached ? "attach" : "run", "policy",
		json_from_bytes(sandbox->policy.name), "mode",
		sandbox->policy.audit ? "audit" : "enforce", "workspace",
		json_from_bytes(sandbox->policy.workspace), "cgroup", json_from_bytes(folder),
		"started", sandbox->started, "pid", sandbox->leader, "command",
		json_from_strlist(&sandbox->command), "purpose", json_from_bytes(sandbox->purpose),
		"parent", sandbox->parent ? sandbox->parent->name : NULL, "expires",
		deadline_to_json(sandbox->expires), "digest", digest_of(sandbox), "processes",
		(json_int_t)processes.count, "denials",
		(json_int_t)kernel_counters(&sandbox->daemon->kernel, sandbox->handle)->refused);
	const char *original = sandbox_top(sandbox)->policy.original;
	json_object_set_new(facts, "world", json_string(original ? "copy" : "live"));
	json_object_set_new(facts, "ceilings", ceilings_names(&sandbox_top(sandbox)->ceilings));
	json_object_set_new(facts, "original", json_from_bytes(original));
	return facts;
}

json_t *sandbox_event(const struct sandbox *sandbox, const char *type, const struct timespec *when)
{
	if (sandbox == sandbox->daemon->outside)
		return event_create(type, NULL, when);
	return event_create(type,
			    &(struct event_subject){ sandbox->name, sandbox->id,
						     sandbox->policy.name, sandbox->owner },
			    when);
}
