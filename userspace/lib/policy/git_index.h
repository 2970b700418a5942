/*
 * Reads the entries of a git index, versions 2 to 4. The bytes may be forged. libgit2 reads no
 * split or sparse index, and git itself would obey the repository.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

#define GIT_INDEX_HEADER_BYTES 12

struct git_index {
	const unsigned char *bytes;
	size_t at, end; /* the next entry or extension; the final checksum */
	size_t hash_bytes;
	uint32_t version;
	uint32_t unread;    /* entries */
	struct buffer name; /* the latest, in version 4 */
};

/* Valid until the next one is read. */
struct git_index_entry {
	const char *name;
	size_t name_length;
	size_t offset;
	bool is_whole; /* its name takes nothing from the one before */
};

/* What an entry says beside its name. */
struct git_index_record {
	const unsigned char *id; /* of `hash_bytes` */
	uint32_t mode;
	uint32_t size;   /* of the file when git last looked, or 0 */
	bool is_settled; /* neither a side of a conflict, nor only intended to be added */
};

#define AUTO_GIT_INDEX AUTO(git_index_done)

/* `bytes` must outlive the index. Returns false if it is too short, or of an unknown version. */
bool git_index_open(struct git_index *index, const unsigned char *bytes, size_t length,
		    size_t hash_bytes);
/* Returns false after the last entry, or at one that git cannot have written. */
bool git_index_next(struct git_index *index, struct git_index_entry *ret);
struct git_index_record git_index_record_of(const struct git_index *index,
					    const struct git_index_entry *entry);
void git_index_done(struct git_index *index);
/* Whether git would store this path. */
bool git_path_stays_in_checkout(const char *path);

/* Big-endian, of up to four bytes. */
static inline uint32_t git_number_at(const unsigned char *bytes, size_t size)
{
	uint32_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[i];
	return number;
}
