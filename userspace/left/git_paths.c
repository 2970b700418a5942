#include "left/git_paths.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/git_index.h"
#include "policy/gitconfig.h"

#define MOST_INDEX_BYTES (512 << 20)
#define EXTENSION_HEAD_BYTES 8

struct entry_start {
	size_t offset;
	bool is_whole;
};

struct index_check {
	struct git_index index;
	ARRAY(struct entry_start) entries;
};

static void check_done(struct index_check *check)
{
	git_index_done(&check->index);
	free(check->entries.items);
}

/* With this table, git's threads read the entries from where it says. */
static bool offsets_agree(const struct index_check *check, const unsigned char *table, size_t size)
{
	size_t first = 0;

	for (size_t at = 4; at + 8 <= size; at += 8) {
		if (first >= check->entries.count || !check->entries.items[first].is_whole ||
		    check->entries.items[first].offset != git_number_at(table + at, 4))
			return false;
		first += git_number_at(table + at + 4, 4);
	}
	return first == check->entries.count;
}

static bool read_extensions(struct index_check *check)
{
	struct git_index *reader = &check->index;
	const size_t start = reader->at;
	const size_t pointer_bytes = EXTENSION_HEAD_BYTES + 4 + reader->hash_bytes;

	/* Git looks for this pointer to the extensions at the very end, whatever lies around it. */
	if (reader->end >= GIT_INDEX_HEADER_BYTES + pointer_bytes) {
		const unsigned char *pointer = reader->bytes + reader->end - pointer_bytes;

		if (memcmp(pointer, "EOIE", 4) == 0 &&
		    git_number_at(pointer + EXTENSION_HEAD_BYTES, 4) != start)
			return false;
	}
	while (reader->at + EXTENSION_HEAD_BYTES <= reader->end) {
		const unsigned char *head = reader->bytes + reader->at;
		const size_t size = git_number_at(head + 4, 4);

		reader->at += EXTENSION_HEAD_BYTES + size;
		if (reader->at > reader->end)
			return false;
		if (memcmp(head, "IEOT", 4) == 0 &&
		    !offsets_agree(check, head + EXTENSION_HEAD_BYTES, size))
			return false;
	}
	return true;
}

bool git_index_is_sound(const unsigned char *bytes, size_t length, size_t hash_bytes)
{
	AUTO(check_done) struct index_check check = { 0 };
	struct git_index_entry entry;

	if (!git_index_open(&check.index, bytes, length, hash_bytes))
		return false;
	while (check.index.unread) {
		if (!git_index_next(&check.index, &entry) ||
		    !git_path_stays_in_checkout(entry.name))
			return false;
		ARRAY_PUSH(&check.entries, (struct entry_start){ entry.offset, entry.is_whole });
	}
	return read_extensions(&check);
}

static size_t hash_bytes_beside(const char *index)
{
	AUTO_FREE char *folder = xstrndup(index, (size_t)(strrchr(index, '/') - index));
	AUTO_FREE char *pointer = xasprintf("%s/commondir", folder);
	AUTO_FREE char *common = git_file_read(pointer) ?: xstrdup(".");
	AUTO_FREE char *path = xasprintf("%s/%s/config", *common == '/' ? "" : folder, common);
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(path, &config);
	return git_config_hash_bytes(&config);
}

bool git_file_may_mislead(const char *path)
{
	AUTO_BUFFER struct buffer content = { 0 };
	struct stat status;

	if (stat(path, &status) < 0)
		return true;
	if (S_ISDIR(status.st_mode))
		return false;
	/* Under its other name, a later sandbox could write it unseen. */
	if (status.st_nlink > 1)
		return true;
	/* Git reads and writes whichever files this names, the protected ones too. */
	if (text_equal(basename(path), "MERGE_RR"))
		return status.st_size > 0;
	if (file_read(AT_FDCWD, path, MOST_INDEX_BYTES, &content) < 0)
		return true;
	/* A branch can have the same name. */
	if (!text_after(buffer_text(&content), "DIRC"))
		return false;
	return !git_index_is_sound((const unsigned char *)content.data, content.length,
				   hash_bytes_beside(path));
}
