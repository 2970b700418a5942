#include "policy/git_index.h"

#include <string.h>
#include <strings.h>

#define MODE_AT 24
#define SIZE_AT 36
#define STAT_BYTES 40
#define FLAG_EXTENDED 0x4000
#define STAGE_MASK 0x3000
#define NAME_LENGTH_MASK 0xfff
#define EXTENDED_INTENT_TO_ADD 0x2000

bool git_index_open(struct git_index *index, const unsigned char *bytes, size_t length,
		    size_t hash_bytes)
{
	if (length < GIT_INDEX_HEADER_BYTES + hash_bytes)
		return false;
	*index = (struct git_index){ .bytes = bytes,
				     .at = GIT_INDEX_HEADER_BYTES,
				     .end = length - hash_bytes,
				     .hash_bytes = hash_bytes,
				     .version = git_number_at(bytes + 4, 4),
				     .unread = git_number_at(bytes + 8, 4) };
	return index->version >= 2 && index->version <= 4;
}

/* In version 4 a name starts as the one before it does. */
static bool shorten_name(struct git_index *index)
{
	size_t dropped = 0;

	while (index->at < index->end && dropped <= index->name.length) {
		const unsigned char byte = index->bytes[index->at++];

		dropped = dropped << 7 | (byte & 0x7f);
		if (byte & 0x80) {
			dropped++;
			continue;
		}
		if (dropped > index->name.length)
			return false;
		index->name.length -= dropped;
		return true;
	}
	return false;
}

bool git_index_next(struct git_index *index, struct git_index_entry *ret)
{
	const size_t start = index->at;

	if (!index->unread || start + STAT_BYTES + index->hash_bytes + 2 > index->end)
		return false;
	index->unread--;
	index->at += STAT_BYTES + index->hash_bytes + 2;
	const uint32_t flags = git_number_at(index->bytes + index->at - 2, 2);
	index->at += flags & FLAG_EXTENDED ? 2 : 0;
	if ((index->version == 4 && !shorten_name(index)) || index->at >= index->end)
		return false;

	const char *rest = (const char *)index->bytes + index->at;
	const size_t length = strnlen(rest, index->end - index->at);
	*ret = (struct git_index_entry){ .name = rest,
					 .name_length = index->name.length + length,
					 .offset = start,
					 .is_whole = index->name.length == 0 };
	index->at += length + 1;
	if (index->version == 4) {
		buffer_add(&index->name, rest, length);
		ret->name = index->name.data;
	} else {
		index->at += (start - index->at) % 8;
	}
	/* Git goes by the stated length, and would find other entries than we do. */
	const size_t stated = flags & NAME_LENGTH_MASK;
	const bool agrees = stated == NAME_LENGTH_MASK ? ret->name_length >= stated
						       : ret->name_length == stated;
	return agrees && index->at <= index->end;
}

struct git_index_record git_index_record_of(const struct git_index *index,
					    const struct git_index_entry *entry)
{
	const unsigned char *bytes = index->bytes + entry->offset;
	const unsigned char *after_id = bytes + STAT_BYTES + index->hash_bytes;
	const uint32_t flags = git_number_at(after_id, 2);
	const uint32_t extended = flags & FLAG_EXTENDED ? git_number_at(after_id + 2, 2) : 0;

	return (struct git_index_record){
		.id = bytes + STAT_BYTES,
		.mode = git_number_at(bytes + MODE_AT, 4),
		.size = git_number_at(bytes + SIZE_AT, 4),
		.is_settled = !(flags & STAGE_MASK) && !(extended & EXTENDED_INTENT_TO_ADD),
	};
}

void git_index_done(struct git_index *index)
{
	buffer_done(&index->name);
}

bool git_path_stays_in_checkout(const char *path)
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
