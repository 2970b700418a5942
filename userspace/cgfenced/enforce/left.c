#include "cgfenced/enforce/left.h"

#include <string.h>

#include "base/text.h"
#include "cgfenced/core/jobs.h"
#include "cgfenced/core/records.h"
#include "eventlog/denial_record.h"
#include "rules/find_rule.h"
#include "rules/json.h"

#define UNCHECKED_LISTED 10

static struct change_counts *counts_of(const struct sandbox *sandbox)
{
	return &sandbox->daemon->kernel.change_counts[SLOT_OF(sandbox->handle)];
}

static bool remember(struct sandbox *sandbox, const char *path)
{
	struct left *left = &sandbox->left;

	if (strmap_get(&left->known, path))
		return false;
	if (left->paths.count == LIMIT_LEFT_PATHS || left->bytes > LIMIT_LEFT_BYTES) {
		counts_of(sandbox)->lost = 1;
		return false;
	}
	*strmap_slot(&left->known, path) = left;
	strlist_add(&left->paths, path);
	left->bytes += strlen(path) + 1;
	return true;
}

static void add_path(struct sandbox *sandbox, const char *path)
{
	if (remember(sandbox, path) && left_path_save(sandbox, path) < 0)
		counts_of(sandbox)->lost = 1;
}

static void follow_move(struct sandbox *sandbox, const char *from, const char *to)
{
	const struct strlist *paths = &sandbox->left.paths;

	for (size_t i = 0, count = paths->count; i < count; i++) {
		const char *rest = path_beneath(paths->items[i], from);
		AUTO_FREE char *moved = rest ? xasprintf("%s%s", to, rest) : NULL;

		if (moved)
			add_path(sandbox, moved);
	}
}

/* Of the names that the host has for it, the one that the rules speak of. NULL if it has none. */
static char *path_of(const struct sandbox *sandbox, const struct denial *record,
		     enum denial_part part)
{
	const struct mounts *const host = &sandbox->daemon->host;
	AUTO_STRLIST struct strlist names = { 0 };

	record_names(record, part, &host, 1, &names);
	FOR_EACH(name, &names)
		if (names.count > 1 &&
		    find_path_rule(&sandbox->effective, RULE_WRITE, *name, false))
			return xstrdup(*name);
	return names.count && names.items[0][0] == '/' ? xstrdup(names.items[0]) : NULL;
}

void left_take_record(struct sandbox *sandbox, const struct denial *record, size_t size)
{
	AUTO_FREE char *path = path_of(sandbox, record, PART_TARGET);
	AUTO_FREE char *from = path_of(sandbox, record, PART_OTHER);
	__u64 *queued = &counts_of(sandbox)->queued;

	/* A record that is read again after a crash was taken off before. */
	if (__atomic_load_n(queued, __ATOMIC_SEQ_CST) >= size)
		__atomic_sub_fetch(queued, size, __ATOMIC_SEQ_CST);
	for (; sandbox; sandbox = sandbox->parent) {
		if (!path || (record->refusal.op == OP_RENAME && !from))
			counts_of(sandbox)->lost = 1;
		if (path && record->refusal.rights)
			add_path(sandbox, path);
		if (path && from)
			follow_move(sandbox, from, path);
	}
}

void left_recall(struct sandbox *sandbox)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	if (left_paths_load(sandbox, &paths) < 0)
		counts_of(sandbox)->lost = 1;
	FOR_EACH(path, &paths)
		remember(sandbox, *path);
}

static void on_answer(void *context, int result, json_t *answer, const struct error *error)
{
	struct sandbox *sandbox = context;

	(void)result, (void)error;
	sandbox->left.check = NULL;
	sandbox->left.answer = json_incref(answer);
	sandbox->left.then(sandbox, sandbox->left.how);
}

static int on_timeout(sd_event_source *source, uint64_t now, void *context)
{
	struct sandbox *sandbox = context;

	(void)source, (void)now;
	sandbox->left.then(sandbox, sandbox->left.how);
	return 0;
}

static json_t *check_input(const struct sandbox *sandbox)
{
	const struct ceilings *ceilings = &sandbox_top(sandbox)->ceilings;
	json_t *policies = json_array();

	for (const struct sandbox *layer = sandbox; layer; layer = sandbox_next_layer(layer))
		json_array_append_new(policies, policy_to_json(&layer->effective));
	for (size_t i = 0; i < ceilings->count; i++)
		json_array_append_new(policies, policy_to_json(&ceilings->items[i]));
	return json_pack("{so so}", "policies", policies, "paths",
			 json_from_strlist(&sandbox->left.paths));
}

void left_check(struct sandbox *sandbox, left_checked *then, const char *how)
{
	struct left *left = &sandbox->left;

	if (left->check)
		return;
	if (!left->paths.count) {
		then(sandbox, how);
		return;
	}
	left->then = then;
	left->how = how;
	left->check = job_start(sandbox->daemon, JOB_LEFT, sandbox->owner, check_input(sandbox),
				on_answer, sandbox);
	sd_event_add_time_relative(sandbox->daemon->loop, &left->timeout, CLOCK_MONOTONIC,
				   LIMIT_LEFT_SECONDS * 1000000ULL, 0, on_timeout, sandbox);
}

static json_t *unchecked_members(const struct left *left)
{
	json_t *listed = json_array();

	for (size_t i = 0; i < left->paths.count && i < UNCHECKED_LISTED; i++)
		json_array_append_new(
			listed, json_pack("{so ss}", "path", json_from_bytes(left->paths.items[i]),
					  "what", "made or changed, and not looked at since"));
	return json_pack("{so sI sb}", "left", listed, "left_more",
			 (json_int_t)(left->paths.count - json_array_size(listed)),
			 "left_incomplete", left->paths.count > 0);
}

bool left_add_to_event(const struct sandbox *sandbox, json_t *event)
{
	const struct left *left = &sandbox->left;
	json_auto_t *members = left->answer ? json_incref(left->answer) : unchecked_members(left);
	const json_int_t more = json_get_integer(members, "left_more");
	const bool lost = counts_of(sandbox)->lost;

	/* What the kernel could not report of a nested sandbox is missing from its parent's too. */
	if (lost && sandbox->parent)
		counts_of(sandbox->parent)->lost = 1;
	json_object_set(event, "left", json_object_get(members, "left"));
	if (more)
		json_object_set_new(event, "left_more", json_integer(more));
	if (lost || json_is_true(json_object_get(members, "left_incomplete")))
		json_object_set_new(event, "left_incomplete", json_true());
	return json_array_size(json_object_get(event, "left")) > 0;
}

void left_done(struct left *left)
{
	job_cancel(&left->check);
	sd_event_source_disable_unref(left->timeout);
	strlist_done(&left->paths);
	strmap_done(&left->known);
	json_decref(left->answer);
}
