/* libgit2 reads no split or sparse index, and git itself would obey the repository. */
#include "left/git_paths.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/gitconfig.h"

#define MOST_INDEX_BYTES (512 << 20)
#define HEADER_BYTES 12
#define STAT_BYTES 40
#define FLAG_EXTENDED 0x4000
#define NAME_LENGTH_MASK 0xfff
#define EXTENSION_HEAD_BYTES 8

struct index_entry {
	size_t offset;
	bool is_whole; /* its name takes nothing from the one before */
};

struct index_reader {
	const unsigned char *bytes;
	size_t at, end, hash_bytes;
	uint32_t version;
	struct buffer name;
	ARRAY(struct index_entry) entries;
};

static void reader_done(struct index_reader *reader)
{
	buffer_done(&reader->name);
	free(reader->entries.items);
}

static uint32_t number_at(const unsigned char *bytes, size_t size)
{
	uint32_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[i];
	return number;
}

static bool stays_in_checkout(const char *path)
{
	if (*path == '/')
		return false;
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if ((length == 2 && strncmp(path, "..", length) == 0) ||
		    (length == 4 && strncasecmp(path, ".git", length) == 0))
			return false;
	}
	return true;
}

/* In version 4 a name starts as the one before it does. */
static bool shorten_name(struct index_reader *reader)
{
	size_t dropped = 0;

	while (reader->at < reader->end && dropped <= reader->name.length) {
		const unsigned char byte = reader->bytes[reader->at++];

		dropped = dropped << 7 | (byte & 0x7f);
		if (byte & 0x80) {
			dropped++;
			continue;
		}
		if (dropped > reader->name.length)
			return false;
		reader->name.length -= dropped;
		return true;
	}
	return false;
}

static bool read_entry(struct index_reader *reader)
{
	const size_t start = reader->at;

	reader->at += STAT_BYTES + reader->hash_bytes + 2;
	if (reader->at > reader->end)
		return false;
	const uint32_t flags = number_at(reader->bytes + reader->at - 2, 2);
	reader->at += flags & FLAG_EXTENDED ? 2 : 0;
	if (reader->version < 4)
		reader->name.length = 0;
	else if (!shorten_name(reader))
		return false;
	if (reader->at >= reader->end)
		return false;
	ARRAY_PUSH(&reader->entries, (struct index_entry){ start, reader->name.length == 0 });

	const char *rest = (const char *)reader->bytes + reader->at;
	const size_t length = strnlen(rest, reader->end - reader->at);
	buffer_add(&reader->name, rest, length);
	reader->at += length + 1;
	if (reader->version < 4)
		reader->at += (start - reader->at) % 8;
	/* Git goes by the stated length, and would find other entries than we do. */
	const size_t stated = flags & NAME_LENGTH_MASK;
	const bool agrees = stated == NAME_LENGTH_MASK ? reader->name.length >= stated
						       : reader->name.length == stated;
	return agrees && reader->at <= reader->end && stays_in_checkout(buffer_text(&reader->name));
}

/* With this table, git's threads read the entries from where it says. */
static bool offsets_agree(const struct index_reader *reader, const unsigned char *table,
			  size_t size)
{
	size_t first = 0;

	for (size_t at = 4; at + 8 <= size; at += 8) {
		if (first >= reader->entries.count || !reader->entries.items[first].is_whole ||
		    reader->entries.items[first].offset != number_at(table + at, 4))
			return false;
		first += number_at(table + at + 4, 4);
	}
	return first == reader->entries.count;
}

static bool read_extensions(struct index_reader *reader)
{
	const size_t start = reader->at;
	const size_t pointer_bytes = EXTENSION_HEAD_BYTES + 4 + reader->hash_bytes;

	/* Git looks for this pointer to the extensions at the very end, whatever lies around it. */
	if (reader->end >= HEADER_BYTES + pointer_bytes) {
		const unsigned char *pointer = reader->bytes + reader->end - pointer_bytes;

		if (memcmp(pointer, "EOIE", 4) == 0 &&
		    number_at(pointer + EXTENSION_HEAD_BYTES, 4) != start)
			return false;
	}
	while (reader->at + EXTENSION_HEAD_BYTES <= reader->end) {
		const unsigned char *head = reader->bytes + reader->at;
		const size_t size = number_at(head + 4, 4);

		reader->at += EXTENSION_HEAD_BYTES + size;
		if (reader->at > reader->end)
			return false;
		if (memcmp(head, "IEOT", 4) == 0 &&
		    !offsets_agree(reader, head + EXTENSION_HEAD_BYTES, size))
			return false;
	}
	return true;
}

bool git_index_is_sound(const unsigned char *bytes, size_t length, size_t hash_bytes)
{
	if (length < HEADER_BYTES + hash_bytes)
		return false;
	AUTO(reader_done)
	struct index_reader reader = { .bytes = bytes,
				       .at = HEADER_BYTES,
				       .end = length - hash_bytes,
				       .hash_bytes = hash_bytes,
				       .version = number_at(bytes + 4, 4) };
	const uint32_t count = number_at(bytes + 8, 4);

	if (reader.version < 2 || reader.version > 4)
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (!read_entry(&reader))
			return false;
	return read_extensions(&reader);
}

static size_t hash_bytes_beside(const char *index)
{
	AUTO_FREE char *folder = xstrndup(index, (size_t)(strrchr(index, '/') - index));
	AUTO_FREE char *pointer = xasprintf("%s/commondir", folder);
	AUTO_FREE char *common = git_file_read(pointer) ?: xstrdup(".");
	AUTO_FREE char *path = xasprintf("%s/%s/config", *common == '/' ? "" : folder, common);
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(path, &config);
	return text_equal(git_config_get(&config, "extensions.objectformat"), "sha256") ? 32 : 20;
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
