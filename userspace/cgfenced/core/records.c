#include "cgfenced/core/records.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/core/user_quota.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/fleet/ceilings.h"

#define RECORD_FORMAT 1
/* The first of the texts in a file of reported paths. Each text ends with a NUL. */
#define LEFT_FORMAT "1"
#define RECORD_DIR RUN_DIR "/sandboxes"
/* The file is sparse, so a slot takes only the pages that its denial fills. */
#define REPEAT_STRIDE 20480

_Static_assert(RECORD_BYTES_MAX <= REPEAT_STRIDE, "slots must not overlap");

static char *path_of(const struct sandbox *sandbox, const char *extension)
{
	return xasprintf(RECORD_DIR "/%s.%s", sandbox->id, extension);
}

static json_t *view_to_json(const struct mounts *view)
{
	json_t *list = json_array();

	FOR_EACH(mount, view)
		json_array_append_new(list, json_pack("[I,I,o,o,o]", (json_int_t)mount->device,
						      (json_int_t)mount->serial,
						      json_from_bytes(mount->root),
						      json_from_bytes(mount->point),
						      json_from_bytes(mount->type)));
	return list;
}

static void view_from_json(const json_t *list, struct mounts *ret)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *fields = json_array_get(list, i);
		AUTO_FREE char *root = json_to_bytes(json_array_get(fields, 2));
		AUTO_FREE char *point = json_to_bytes(json_array_get(fields, 3));
		AUTO_FREE char *type = json_to_bytes(json_array_get(fields, 4));

		if (root && point && type)
			mounts_add(ret,
				   &(struct mount){
					   (uint32_t)json_integer_value(json_array_get(fields, 0)),
					   (uint64_t)json_integer_value(json_array_get(fields, 1)),
					   root, point, type });
	}
}

static struct limits limits_from_json(const json_t *list)
{
	return (struct limits){ (uint64_t)json_integer_value(json_array_get(list, 0)),
				(uint64_t)json_integer_value(json_array_get(list, 1)),
				(uint64_t)json_integer_value(json_array_get(list, 2)) };
}

int record_save(struct sandbox *sandbox, struct error *error)
{
	json_auto_t *record = json_pack(
		"{s:i,s:I,s:s,s:o,s:o,s:I,s:b,s:s,s:o,s:i,s:o,s:I,s:o,s:I,s:o,s:o}", "v",
		RECORD_FORMAT, "handle", (json_int_t)sandbox->handle, "id", sandbox->id, "name",
		json_from_bytes(sandbox->name), "purpose", json_from_bytes(sandbox->purpose),
		"owner", (json_int_t)sandbox->owner, "attached", sandbox->attached, "started",
		sandbox->started, "command", json_from_strlist(&sandbox->command), "leader",
		sandbox->leader, "cgroup", json_from_bytes(sandbox->cgroup_path), "cgroup_id",
		(json_int_t)sandbox->cgroup_id, "view", view_to_json(&sandbox->own_view),
		"mounter_namespace", (json_int_t)sandbox->mounter_namespace, "policy",
		policy_to_json(&sandbox->policy), "request",
		policy_request_to_json(&sandbox->source));
	const struct limits *limits = &sandbox->inherited_limits;

	json_object_update_new(record,
			       json_pack("{s:I,s:I,s:o,s:I,s:[III],s:b}", "parent",
					 (json_int_t)sandbox->parent_handle, "expires",
					 (json_int_t)sandbox->expires, "grants",
					 grant_list_to_json(&sandbox->grants), "grants_made",
					 (json_int_t)sandbox->grants_made, "inherited_limits",
					 (json_int_t)limits->memory, (json_int_t)limits->pids,
					 (json_int_t)limits->cpu_percent, "has_had_limits",
					 sandbox->has_had_limits || sandbox_has_limits(sandbox)));
	json_object_set_new(record, "ceilings", sandbox_ceilings_to_json(sandbox));
	AUTO_FREE char *text = json_to_line(record);
	AUTO_FREE char *path = path_of(sandbox, "json");

	sandbox->record_bytes = strlen(text);
	const int result = sandbox_check_quota(sandbox, error);
	if (result < 0)
		return result;
	const int written = folder_make(RECORD_DIR, 0700) ?: file_replace(path, text, 0600);
	return written < 0 ? fail(error, -EIO, "cannot write %s: %s", path, strerror(-written)) : 0;
}

void records_prepare(void)
{
	folder_make(RECORD_DIR, 0700);
}

void record_remove(const struct sandbox *sandbox)
{
	AUTO_FREE char *record = path_of(sandbox, "json");
	AUTO_FREE char *repeats = path_of(sandbox, "repeats");
	AUTO_FREE char *left = path_of(sandbox, "left");

	unlink(left);
	unlink(repeats);
	unlink(record);
}

void records_list(struct strlist *ret)
{
	AUTO_DIR DIR *folder = opendir(RECORD_DIR);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *extension = strchrnul(entry->d_name, '.');

		if (text_equal(extension, ".json"))
			strlist_adopt(ret, xasprintf(RECORD_DIR "/%s", entry->d_name));
		else if (text_after(extension, ".json."))
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
}

int record_load(const char *path, struct sandbox *sandbox, struct error *error)
{
	json_auto_t *record = json_load_file(path, 0, NULL);

	if (json_get_integer(record, "v") != RECORD_FORMAT)
		return fail(error, -EINVAL, "it is damaged, or from a newer cgfence");
	sandbox->record_bytes = json_dumpb(record, NULL, 0, JSON_COMPACT);
	sandbox->handle = (uint32_t)json_get_integer(record, "handle");
	snprintf(sandbox->id, sizeof(sandbox->id), "%s", json_get_text(record, "id") ?: "");
	snprintf(sandbox->started, sizeof(sandbox->started), "%s",
		 json_get_text(record, "started") ?: "");
	sandbox->name = json_to_bytes(json_object_get(record, "name"));
	sandbox->purpose = json_to_bytes(json_object_get(record, "purpose"));
	sandbox->owner = (uid_t)json_get_integer(record, "owner");
	sandbox->quota_uid = quota_uid_of(sandbox->owner);
	sandbox->attached = json_is_true(json_object_get(record, "attached"));
	sandbox->leader = (pid_t)json_get_integer(record, "leader");
	sandbox->cgroup_path = json_to_bytes(json_object_get(record, "cgroup"));
	sandbox->cgroup_id = (uint64_t)json_get_integer(record, "cgroup_id");
	sandbox->mounter_namespace = (uint32_t)json_get_integer(record, "mounter_namespace");
	sandbox->parent_handle = (uint32_t)json_get_integer(record, "parent");
	sandbox->expires = (uint64_t)json_get_integer(record, "expires");
	sandbox->grants_made = (unsigned int)json_get_integer(record, "grants_made");
	sandbox->inherited_limits = limits_from_json(json_object_get(record, "inherited_limits"));
	sandbox->has_had_limits = json_is_true(json_object_get(record, "has_had_limits"));
	json_to_strlist(json_object_get(record, "command"), &sandbox->command);
	view_from_json(json_object_get(record, "view"), &sandbox->own_view);
	if (!sandbox->name || !sandbox->cgroup_path || !sandbox->handle ||
	    SLOT_OF(sandbox->handle) >= LIMIT_SANDBOXES)
		return fail(error, -EINVAL, "it is damaged");
	return grant_list_from_json(json_object_get(record, "grants"), &sandbox->grants, error) ?: policy_from_json(json_object_get(record, "policy"), &sandbox->policy, error)
		       ?: policy_request_from_json(json_object_get(record, "request"),
						   &sandbox->source, error) ?: sandbox_take_ceilings(sandbox, json_object_get(record, "ceilings"), error);
}

int repeated_denial_save(const struct sandbox *sandbox, const struct denial *denial, size_t size)
{
	AUTO_FREE char *path = path_of(sandbox, "repeats");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd >= 0 && pwrite(fd, denial, size, (off_t)denial->repeat_slot * REPEAT_STRIDE) ==
				       (ssize_t)size
		       ? 0
		       : -EIO;
}

struct denial *repeated_denial_load(const struct sandbox *sandbox, uint32_t slot,
				    uint32_t signature)
{
	AUTO_FREE char *path = path_of(sandbox, "repeats");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_FREE struct denial *denial = xcalloc(1, RECORD_BYTES_MAX);
	const ssize_t size =
		fd < 0 ? -1 : pread(fd, denial, RECORD_BYTES_MAX, (off_t)slot * REPEAT_STRIDE);

	if (size < (ssize_t)record_size(denial) || denial->signature != signature ||
	    !record_is_whole(denial, record_size(denial)))
		return NULL;
	return TAKE(denial);
}

int left_path_save(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *file = path_of(sandbox, "left");
	AUTO_CLOSE int fd = open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	AUTO_BUFFER struct buffer texts = { 0 };

	if (fd < 0)
		return -errno;
	if (lseek(fd, 0, SEEK_END) == 0)
		buffer_add(&texts, LEFT_FORMAT, sizeof(LEFT_FORMAT));
	buffer_add(&texts, path, strlen(path) + 1);
	return fd_write_all(fd, texts.data, texts.length);
}

int left_paths_load(const struct sandbox *sandbox, struct strlist *ret)
{
	AUTO_FREE char *file = path_of(sandbox, "left");
	AUTO_BUFFER struct buffer texts = { 0 };
	const int result = file_read(AT_FDCWD, file, 2 * (size_t)LIMIT_LEFT_BYTES, &texts);

	if (result < 0)
		return result == -ENOENT ? 0 : result;
	if (!text_equal(buffer_text(&texts), LEFT_FORMAT))
		return -EINVAL;
	for (size_t at = sizeof(LEFT_FORMAT); at < texts.length; at += strlen(texts.data + at) + 1)
		strlist_add(ret, texts.data + at);
	return 0;
}
