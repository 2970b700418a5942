#include "cgfence/broker/held.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "cgfence/copy/git.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"

#define HELD_DIR RECORDS_DIR "/held"
#define FORMAT_VERSION 1
#define DESCRIPTION "change.json"
#define SECONDS_A_DAY 86400

static bool is_id(const char *text)
{
	return strlen(text) == HELD_ID_BYTES - 1 && !text[strspn(text, "0123456789abcdef")];
}

static char *path_of(const char *home, const char *id, const char *name)
{
	return xasprintf("%s" HELD_DIR "/%s%s%s", home, id, *name ? "/" : "", name);
}

json_t *held_read(const char *home, const char *id)
{
	AUTO_FREE char *path = path_of(home, id, DESCRIPTION);
	json_auto_t *change = is_id(id) ? json_load_file(path, 0, NULL) : NULL;

	return json_get_integer(change, "version") == FORMAT_VERSION ? TAKE(change) : NULL;
}

void held_remove(const char *home, const char *id)
{
	AUTO_FREE char *folder = path_of(home, id, "");

	if (is_id(id))
		folder_remove(folder);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void held_list(const char *home, struct strlist *ret)
{
	AUTO_FREE char *path = xasprintf("%s" HELD_DIR, home);
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, path);
	AUTO_STRLIST struct strlist by_time = { 0 };

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		struct stat status;

		if (!is_id(entry->d_name) || fstatat(dirfd(folder), entry->d_name, &status, 0) < 0)
			continue;
		if (time(NULL) - status.st_mtime > (time_t)LIMIT_HELD_DAYS * SECONDS_A_DAY)
			held_remove(home, entry->d_name);
		else
			strlist_adopt(&by_time,
				      xasprintf("%020jd.%09ld/%s", (intmax_t)status.st_mtime,
						status.st_mtim.tv_nsec, entry->d_name));
	}
	if (by_time.count)
		qsort(by_time.items, by_time.count, sizeof(*by_time.items), compare_texts);
	FOR_EACH(each, &by_time)
		strlist_add(ret, basename(*each));
}

static bool is_same(const json_t *change, const json_t *other)
{
	return json_equal(json_object_get(change, "fact"), json_object_get(other, "fact")) &&
	       json_equal(json_object_get(change, "path"), json_object_get(other, "path")) &&
	       json_equal(json_object_get(change, "record"), json_object_get(other, "record"));
}

static int save_side(const char *folder, const char *name, const struct entry_state *state)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd_write_all(fd, state->content.data, state->content.length);
}

/* The id is random, so that no other content can be slipped in under one that was shown. */
static int save(const char *home, const json_t *change, const struct proposal *proposal,
		char ret_id[static HELD_ID_BYTES])
{
	snprintf(ret_id, HELD_ID_BYTES, "%08x", (unsigned int)random_number());
	AUTO_FREE char *folder = path_of(home, ret_id, "");
	AUTO_FREE char *parent = path_parent(folder);
	AUTO_FREE char *description = path_join(folder, DESCRIPTION);
	AUTO_FREE char *text = json_to_line(change);
	int result = folder_make(parent, 0700) ?: mkdir(folder, 0700) < 0 ? -errno : 0;

	if (result < 0)
		return result;
	result = save_side(folder, "before", &proposal->before);
	result = result ?: save_side(folder, "after", &proposal->after);
	result = result ?: file_replace(description, text, 0600);
	if (result < 0)
		folder_remove(folder);
	return result;
}

int held_add(const struct session *session, const struct proposal *proposal,
	     const struct verdict *verdict, char ret_id[static HELD_ID_BYTES], struct error *error)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	json_auto_t *change = json_pack(
		"{si so so si si so so}", "version", FORMAT_VERSION, "path",
		json_from_bytes(proposal->path), "sandbox", json_from_bytes(session->sandbox_name),
		"old_mode", (int)entry_git_mode(proposal->before.mode), "new_mode",
		(int)entry_git_mode(proposal->after.mode), "record",
		json_from_bytes(verdict->record->folder), "fact", json_from_bytes(verdict->fact));

	if (proposal->before.content.length + proposal->after.content.length > LIMIT_HELD_BYTES)
		return fail(error, -EFBIG, "it is too large to show as a diff");
	held_list(session->home, &ids);
	FOR_EACH(id, &ids) {
		json_auto_t *other = held_read(session->home, *id);

		if (other && is_same(change, other)) {
			stpcpy(ret_id, *id);
			return 0;
		}
	}
	if (ids.count >= LIMIT_HELD_CHANGES)
		return fail(error, -EDQUOT, "%zu changes wait for `cgfence approve` already",
			    ids.count);
	const int result = save(session->home, change, proposal, ret_id);
	return result < 0 ? fail(error, result, "it cannot be kept for approval: %s",
				 strerror(-result))
			  : 0;
}

int held_diff(const char *home, const char *id, struct buffer *into, struct error *error)
{
	AUTO_FREE char *before = path_of(home, id, "before");
	AUTO_FREE char *after = path_of(home, id, "after");
	AUTO_BUFFER struct buffer patch = { 0 };
	AUTO_CLOSE int output = git_input(NULL, error);
	struct git_process process;

	if (output < 0)
		return output;
	int result =
		git_start(&(struct git){ .git_dir = "/" },
			  WORDS("diff", "--no-index", "--no-ext-diff", "--text", before, after), -1,
			  output, &process, error);
	result = result ?: git_finish(&process, error);
	if (result < 0 && result != -ECANCELED)
		return result;
	if (lseek(output, 0, SEEK_SET) < 0 || fd_read_all(output, SIZE_MAX / 2, &patch) < 0)
		return fail_errno(error, "cannot read the diff");
	const char *hunks = strstr(buffer_text(&patch), "\n@@ ");
	if (result < 0 && !hunks)
		return fail(error, -ENOENT, "its contents are missing from ~" HELD_DIR "/%s", id);
	if (hunks)
		buffer_add(into, hunks + 1, patch.length - (size_t)(hunks + 1 - patch.data));
	return 0;
}

int held_approve(const char *home, const char *id, struct error *error)
{
	json_auto_t *change = held_read(home, id);
	AUTO_RECORD struct record record = { .folder = json_to_bytes(
						     json_object_get(change, "record")) };
	AUTO_FREE char *fact = json_to_bytes(json_object_get(change, "fact"));

	if (!record.folder || !fact)
		return fail(error, -ESRCH, "no change %s is waiting. `cgfence approve` lists them",
			    id);
	const int result = record_add(&record, fact);
	if (result < 0)
		return fail(error, result, "cannot add to %s: %s", record.folder,
			    strerror(-result));
	held_remove(home, id);
	return 0;
}
