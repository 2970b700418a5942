#include "policy/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/parse/load.h"
#include "policy/resolve/history.h"

#define RECORD_VERSION 1
#define TRUST_DIR HISTORY_DIR "/trusted"
#define MOST_RECORD_BYTES (64 << 20)

char *workspace_policy_path(const char *workspace)
{
	return xasprintf("%s/" WORKSPACE_POLICY, text_equal(workspace, "/") ? "" : workspace);
}

static char *record_path(const char *home, const char *workspace)
{
	return xasprintf("%s" TRUST_DIR "/%016" PRIx64 ".json", home,
			 history_digest(workspace, strlen(workspace)));
}

static json_t *content_to_json(const struct buffer *bytes)
{
	AUTO_FREE char *escaped = text_escape(buffer_text(bytes), bytes->length);

	return json_string(escaped);
}

static bool is_unchanged(struct trust *trust, const json_t *pair)
{
	AUTO_FREE char *path = json_to_bytes(json_array_get(pair, 0));
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (!path || file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, &bytes) < 0)
		return false;
	json_auto_t *content = content_to_json(&bytes);
	if (!json_equal(content, json_array_get(pair, 1)))
		return false;
	*ARRAY_ADD(&trust->files) = (struct trusted_file){ TAKE(path), bytes };
	bytes = (struct buffer){ 0 };
	return true;
}

bool trust_check(struct trust *trust, const char *home, const char *workspace,
		 struct strlist *notes)
{
	AUTO_FREE char *policy = workspace_policy_path(workspace);
	AUTO_BUFFER struct buffer text = { 0 };

	if (access(policy, F_OK) < 0)
		return false;
	trust->path = record_path(home, workspace);
	json_auto_t *record = file_read(AT_FDCWD, trust->path, MOST_RECORD_BYTES, &text) == 0
				      ? json_loads(text.data, 0, NULL)
				      : NULL;
	const json_t *files = json_object_get(record, "files");
	AUTO_FREE char *first = json_to_bytes(json_array_get(json_array_get(files, 0), 0));
	const bool known =
		json_get_integer(record, "v") == RECORD_VERSION && text_equal(first, policy);
	bool unchanged = known;

	for (size_t i = 0; unchanged && i < json_array_size(files); i++)
		unchanged = is_unchanged(trust, json_array_get(files, i));
	trust->lapsed = known && !unchanged;
	if (!unchanged)
		strlist_adopt(
			notes,
			xasprintf("the workspace's " WORKSPACE_POLICY
				  " is not loaded, as %s. Read it, then run `cgfence trust` there",
				  known ? "it or a file that it extends has changed since you "
					  "trusted it"
					: "it may be anyone's"));
	return unchanged;
}

bool trust_recall(const struct trust *trust, const char *path, struct buffer *into)
{
	FOR_EACH(file, &trust->files) {
		if (text_equal(file->path, path)) {
			buffer_add(into, file->bytes.data, file->bytes.length);
			return true;
		}
	}
	return false;
}

void trust_done(struct trust *trust)
{
	FOR_EACH(file, &trust->files) {
		free(file->path);
		buffer_done(&file->bytes);
	}
	free(trust->files.items);
	free(trust->path);
	*trust = (struct trust){ 0 };
}

int trust_grant(const char *home, const char *workspace, const struct policy_set *set,
		struct error *error)
{
	AUTO_FREE char *folder = xasprintf("%s" TRUST_DIR, home);
	AUTO_FREE char *path = record_path(home, workspace);
	json_t *files = json_array();
	json_auto_t *record = json_pack("{si so}", "v", RECORD_VERSION, "files", files);

	FOR_EACH_FILE(file, set)
		if (!file->name)
			json_array_append_new(files, json_pack("[oo]", json_from_bytes(file->path),
							       content_to_json(&file->bytes)));
	AUTO_FREE char *line = json_to_line(record);
	if (strlen(line) > MOST_RECORD_BYTES)
		return fail(error, -EFBIG,
			    "the policy's files are too large to record; merge their rules");
	const int result = folder_make(folder, 0700) ?: file_replace_synced(path, line, 0600);
	return result < 0 ? fail(error, result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

int trust_forget(const char *home, const char *workspace, struct error *error)
{
	AUTO_FREE char *path = record_path(home, workspace);

	if (unlink(path) < 0)
		return errno == ENOENT ? 0 : fail_errno(error, "cannot remove %s", path);
	const int result = folder_sync_around(path);
	return result < 0 ? fail(error, result, "cannot remove %s for good: %s", path,
				 strerror(-result))
			  : 0;
}
