#include "cgfence/client/remembered.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

#define FORMAT_VERSION 1
#define LARGEST_FILE (4 << 20)

static int load(const char *path, json_t **ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, LARGEST_FILE, &text);
	json_error_t where;

	if (result == -ENOENT || result == -ENOTDIR ||
	    (result == -EACCES && access(path, F_OK) < 0)) {
		*ret = json_pack("{s:i,s:[]}", "version", FORMAT_VERSION, "grants");
		return 0;
	}
	if (result < 0)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	json_auto_t *content = json_loadb(buffer_text(&text), text.length, 0, &where);
	if (!content)
		return fail(error, -EINVAL, "%s:%d:%d: %s; mend the file or remove it", path,
			    where.line, where.column, where.text);
	if (json_get_integer(content, "version") != FORMAT_VERSION ||
	    !json_is_array(json_object_get(content, "grants")))
		return fail(error, -EINVAL, "%s is not a list of grants of version %d; remove it",
			    path, FORMAT_VERSION);
	*ret = TAKE(content);
	return 0;
}

static json_t *entry_for(const struct policy *policy, const struct access *access)
{
	json_t *entry = json_pack("{s:o,s:o}", "workspace",
				  json_from_bytes(policy->original ?: policy->workspace), "policy",
				  json_from_bytes(policy->name));

	access_to_json(access, entry);
	return entry;
}

int remembered_list(const struct policy *policy, json_t **ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" REMEMBERED_FILE, policy->home);
	json_auto_t *content = NULL;
	json_t *entry;
	size_t i;
	const int result = load(path, &content, error);

	if (result < 0)
		return result;
	*ret = json_array();
	json_array_foreach(json_object_get(content, "grants"), i, entry) {
		AUTO_ACCESS struct access access = { 0 };
		json_auto_t *ours =
			access_from_json(entry, &access) ? entry_for(policy, &access) : NULL;

		if (json_equal(entry, ours))
			json_array_append(*ret, entry);
	}
	return 0;
}

static int save(const char *path, const json_t *content, struct error *error)
{
	AUTO_FREE char *dump = json_dumps(content, JSON_INDENT(2));
	AUTO_FREE char *text = xasprintf("%s\n", dump);
	const int result =
		strlen(text) > LARGEST_FILE ? -EFBIG : file_replace_synced(path, text, 0600);

	return result < 0 ? fail(error, result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

int remembered_set(const struct policy *policy, const struct access *access, bool keep,
		   struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" REMEMBERED_FILE, policy->home);
	AUTO_FREE char *folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));
	AUTO_FREE char *lock_path = xasprintf("%s.lock", path);
	json_auto_t *entry = entry_for(policy, access);
	json_auto_t *content = NULL;

	folder_make(folder, 0700);
	/* Unreadable, so that no sandbox can open it and hold the lock. */
	AUTO_CLOSE int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0200);
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return fail_errno(error, "cannot lock %s", lock_path);
	const int result = load(path, &content, error);
	if (result < 0)
		return result;
	json_t *grants = json_object_get(content, "grants");
	for (size_t i = json_array_size(grants); i-- > 0;)
		if (json_equal(json_array_get(grants, i), entry))
			json_array_remove(grants, i);
	if (keep)
		json_array_append(grants, entry);
	return save(path, content, error);
}
