#include "cgfenced/core/records.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mounts_json.h"
#include "base/text.h"
#include "cgfenced/core/quota.h"
#include "kernel/pinned_text.h"

#define RECORD_FORMAT 1

char *record_path(const struct sandbox *sandbox, const char *extension)
{
	return xasprintf(RECORD_DIR "/%s.%s", sandbox->id, extension);
}

static char *compose(struct sandbox *sandbox)
{
	const struct rule_set *rules = &sandbox->rules;
	const struct limits *limits = &sandbox->inherited_limits;
	AUTO_BUFFER struct buffer ceilings =
		json_line_from(json_pack("{ss}", "digest", rules->ceilings->digest));
	struct buffer record = json_line_from(json_pack(
		"{si sI ss so so sI sb ss so si so sI so sI sO sI sI so sI s[III] sb ss}", "v",
		RECORD_FORMAT, "handle", (json_int_t)sandbox->handle, "id", sandbox->id, "name",
		json_from_bytes(sandbox->name), "purpose", json_from_bytes(sandbox->purpose),
		"owner", (json_int_t)sandbox->owner, "attached", sandbox->attached, "started",
		sandbox->started, "command", json_from_strlist(&sandbox->command), "leader",
		sandbox->leader, "cgroup", json_from_bytes(sandbox->cgroup_path), "cgroup_id",
		(json_int_t)sandbox->cgroup_id, "view", mounts_to_json(&sandbox->own_view),
		"mounter_namespace", (json_int_t)sandbox->mounter_namespace, "request",
		sandbox->spec, "parent", (json_int_t)sandbox->parent_handle, "expires",
		(json_int_t)sandbox->expires, "grants", grants_to_json(rules), "grants_made",
		(json_int_t)sandbox->grants_made, "inherited_limits", (json_int_t)limits->memory,
		(json_int_t)limits->pids, (json_int_t)limits->cpu_percent, "has_had_limits",
		sandbox->has_had_limits, "digest", rules->digest));

	json_line_add(&ceilings, "ceilings", rules->ceilings->text);
	json_line_add(&record, "ceilings", ceilings.data);
	json_line_add(&record, "policy", rules->policy->text);
	json_line_add(&record, "effective", rules->effective);
	sandbox->record_bytes = record.length;
	return buffer_take(&record);
}

static int write_file(const struct sandbox *sandbox, const char *text, struct error *error)
{
	AUTO_FREE char *path = record_path(sandbox, "json");
	const int result = folder_make(RECORD_DIR, 0700) ?: file_replace(path, text, 0600);

	if (result < 0)
		return fail(error, -EIO, "cannot write %s: %s", path, strerror(-result));
	pinned_text_remove(PINNED_RECORDS, sandbox->id);
	return 0;
}

static int write_anywhere(const struct sandbox *sandbox, const char *text, struct error *error)
{
	const int result = write_file(sandbox, text, error);

	return result < 0 && pinned_text_put(PINNED_RECORDS, sandbox->id, text) == 0 ? 0 : result;
}

int record_save(struct sandbox *sandbox, struct error *error)
{
	const size_t before = sandbox->record_bytes;
	AUTO_FREE char *text = compose(sandbox);
	RETURN_ON_ERROR(quota_check(sandbox, error));
	return sandbox->record_bytes <= before ? write_anywhere(sandbox, text, error)
					       : write_file(sandbox, text, error);
}

int record_save_regardless(struct sandbox *sandbox, struct error *error)
{
	AUTO_FREE char *text = compose(sandbox);

	return write_anywhere(sandbox, text, error);
}

void record_remove(const struct sandbox *sandbox)
{
	static const char *const extensions[] = { "left", "repeats", "json" };

	for (size_t i = 0; i < COUNT_OF(extensions); i++) {
		AUTO_FREE char *path = record_path(sandbox, extensions[i]);

		unlink(path);
	}
	pinned_text_remove(PINNED_RECORDS, sandbox->id);
}

void records_list(struct strlist *ret)
{
	AUTO_DIR DIR *folder = folder_make(RECORD_DIR, 0700) < 0 ? NULL : opendir(RECORD_DIR);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *extension = strchrnul(entry->d_name, '.');

		if (text_equal(extension, ".json"))
			strlist_adopt(ret,
				      xstrndup(entry->d_name, (size_t)(extension - entry->d_name)));
		else if (text_after(extension, ".json."))
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
}

static int load_rules(const json_t *record, struct rule_set *rules, struct error *error)
{
	const json_t *grants = json_object_get(record, "grants");
	const json_t *ceilings = json_object_get(record, "ceilings");

	for (size_t i = 0; i < json_array_size(grants); i++) {
		const json_t *json = json_array_get(grants, i);
		struct grant *grant = ARRAY_ADD(&rules->grants);

		*grant = (struct grant){ json_to_bytes(json_object_get(json, "id")),
					 json_to_bytes(json_object_get(json, "access")),
					 json_to_bytes(json_object_get(json, "target")),
					 (uid_t)json_get_integer(json, "by"),
					 (uint64_t)json_get_integer(json, "expires"),
					 json_incref(json_object_get(json, "rules")) };
		if (!grant->id || !grant->access || !grant->target || !grant->rules)
			return fail(error, -EINVAL, "a grant in it is damaged");
	}
	/* Older records lack these two, which come with the next table. */
	rules->effective = json_to_text(json_object_get(record, "effective"));
	snprintf(rules->digest, sizeof(rules->digest), "%s", json_get_text(record, "digest") ?: "");
	return stored_policy_new(json_object_get(record, "policy"), &rules->policy, error)
		       ?: stored_ceilings_new(json_object_get(ceilings, "ceilings"),
					      json_get_text(ceilings, "digest"), &rules->ceilings,
					      error);
}

/* One in the kernel's memory is newer than the file. */
static json_t *read_record(struct sandbox *sandbox)
{
	AUTO_FREE char *path = record_path(sandbox, "json");
	AUTO_FREE char *pinned = pinned_text_get(PINNED_RECORDS, sandbox->id);
	AUTO_BUFFER struct buffer file = { 0 };

	file_read(AT_FDCWD, path, SIZE_MAX / 2, &file);
	sandbox->record_bytes = file.length;
	return json_loads(pinned ?: buffer_text(&file), 0, NULL);
}

int record_load(const char *id, struct sandbox *sandbox, struct error *error)
{
	json_int_t memory = 0, pids = 0, cpu = 0;

	snprintf(sandbox->id, sizeof(sandbox->id), "%s", id);
	json_auto_t *record = read_record(sandbox);
	if (json_get_integer(record, "v") != RECORD_FORMAT)
		return fail(error, -EINVAL, "it is damaged, or from a newer cgfence");
	sandbox->handle = (uint32_t)json_get_integer(record, "handle");
	snprintf(sandbox->started, sizeof(sandbox->started), "%s",
		 json_get_text(record, "started") ?: "");
	sandbox->name = json_to_bytes(json_object_get(record, "name"));
	sandbox->purpose = json_to_bytes(json_object_get(record, "purpose"));
	sandbox->owner = (uid_t)json_get_integer(record, "owner");
	sandbox->user = user_join(sandbox->daemon, quota_uid_of(sandbox->owner));
	sandbox->attached = json_is_true(json_object_get(record, "attached"));
	sandbox->leader = (pid_t)json_get_integer(record, "leader");
	sandbox->cgroup_path = json_to_bytes(json_object_get(record, "cgroup"));
	sandbox->cgroup_id = (uint64_t)json_get_integer(record, "cgroup_id");
	sandbox->mounter_namespace = (uint32_t)json_get_integer(record, "mounter_namespace");
	sandbox->parent_handle = (uint32_t)json_get_integer(record, "parent");
	sandbox->expires = (uint64_t)json_get_integer(record, "expires");
	sandbox->grants_made = (unsigned int)json_get_integer(record, "grants_made");
	json_unpack(json_object_get(record, "inherited_limits"), "[III]", &memory, &pids, &cpu);
	sandbox->inherited_limits =
		(struct limits){ (uint64_t)memory, (uint64_t)pids, (uint64_t)cpu };
	sandbox->has_had_limits = json_is_true(json_object_get(record, "has_had_limits"));
	sandbox->spec = json_incref(json_object_get(record, "request"));
	json_to_strlist(json_object_get(record, "command"), &sandbox->command);
	mounts_from_json(json_object_get(record, "view"), &sandbox->own_view);
	if (!sandbox->name || !sandbox->cgroup_path || !sandbox->spec || !sandbox->user ||
	    !sandbox->handle || SLOT_OF(sandbox->handle) >= LIMIT_SANDBOXES)
		return fail(error, -EINVAL, "it is damaged");
	return load_rules(record, &sandbox->rules, error);
}
