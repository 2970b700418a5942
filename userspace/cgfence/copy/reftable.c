/* The format is described in git's Documentation/technical/reftable.adoc. */
#include "cgfence/copy/reftable.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"

/* For blocks, and for the names that they expand to, in all the tables of a repository. */
#define STACK_BYTES (256 << 20)
/* What keeping a ref costs beside its name. */
#define RECORD_BYTES 64
#define LIST_BYTES (1 << 20)
#define MOST_READINGS 16

#define SHORT_HEADER_BYTES 24
#define LONG_HEADER_BYTES 28
#define POSITIONS_BYTES 40
#define CHECKSUM_BYTES 4
#define BLOCK_HEADER_BYTES 4
#define RESTART_BYTES 3
#define RESTART_COUNT_BYTES 2
#define SHA1_BYTES 20
#define SHA256_BYTES 32

enum value_type {
	VALUE_DELETED,
	VALUE_ID,
	VALUE_PEELED_ID,
	VALUE_SYMBOLIC
};

struct table {
	int fd;
	size_t header_bytes, id_bytes;
	size_t alignment;   /* of blocks, or 0 */
	uint64_t end;       /* where the footer starts */
	struct buffer name; /* of the latest record */
	size_t *budget;
	json_t *refs;
};

struct cursor {
	const uint8_t *at, *end;
};

static void table_done(struct table *table)
{
	buffer_done(&table->name);
}

static size_t big_endian(const uint8_t *bytes, size_t count)
{
	size_t value = 0;

	while (count--)
		value = value << 8 | *bytes++;
	return value;
}

static int spend(const struct table *table, size_t bytes)
{
	if (bytes > *table->budget)
		return -EFBIG;
	*table->budget -= bytes;
	return 0;
}

static int read_at(const struct table *table, uint64_t offset, void *bytes, size_t count)
{
	const ssize_t got = pread(table->fd, bytes, count, (off_t)offset);

	if (got < 0)
		return always_negative(-errno);
	return (size_t)got == count ? 0 : -EBADMSG;
}

static const uint8_t *take(struct cursor *cursor, uint64_t count)
{
	if (count > (uint64_t)(cursor->end - cursor->at))
		return NULL;
	cursor->at += count;
	return cursor->at - count;
}

static bool take_number(struct cursor *cursor, uint64_t *ret)
{
	uint64_t value = 0;

	for (const uint8_t *byte; (byte = take(cursor, 1));) {
		value |= *byte & 0x7f;
		if (!(*byte & 0x80)) {
			*ret = value;
			return true;
		}
		if (value >= UINT64_MAX >> 7)
			return false;
		value = (value + 1) << 7;
	}
	return false;
}

static bool take_text(struct cursor *cursor, uint64_t length, struct buffer *into)
{
	const uint8_t *text = take(cursor, length);

	if (!text || memchr(text, '\0', length))
		return false;
	buffer_add(into, text, length);
	return true;
}

static bool take_id(const struct table *table, struct cursor *cursor, struct buffer *into)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *id = take(cursor, table->id_bytes);

	for (size_t i = 0; id && i < table->id_bytes; i++) {
		buffer_add_byte(into, digits[id[i] >> 4]);
		buffer_add_byte(into, digits[id[i] & 15]);
	}
	return id != NULL;
}

static bool take_value(const struct table *table, struct cursor *cursor, unsigned int type,
		       struct buffer *into)
{
	uint64_t length;

	switch (type) {
	case VALUE_DELETED:
		return true;
	case VALUE_ID:
		return take_id(table, cursor, into);
	case VALUE_PEELED_ID:
		return take_id(table, cursor, into) && take(cursor, table->id_bytes);
	case VALUE_SYMBOLIC:
		buffer_add_text(into, SYMBOLIC_PREFIX);
		return take_number(cursor, &length) && take_text(cursor, length, into);
	default:
		return false;
	}
}

/* Git searches a table by halving, so with names out of order it would see other refs than we. */
static int read_record(struct table *table, struct cursor *cursor, bool restarts)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer value = { 0 };
	uint64_t shared, length_and_type, update;

	if (!take_number(cursor, &shared) || shared > (restarts ? 0 : table->name.length) ||
	    !take_number(cursor, &length_and_type))
		return -EBADMSG;
	buffer_add(&name, buffer_text(&table->name), shared);
	if (!take_text(cursor, length_and_type >> 3, &name) || !take_number(cursor, &update) ||
	    !take_value(table, cursor, length_and_type & 7, &value) ||
	    strcmp(buffer_text(&name), buffer_text(&table->name)) <= 0)
		return -EBADMSG;
	if (value.length)
		json_object_set_new_nocheck(table->refs, name.data,
					    json_string_nocheck(value.data));
	else
		json_object_del(table->refs, name.data);
	SWAP(name, table->name);
	return spend(table, table->name.length + RECORD_BYTES);
}

/* Each place where git may start to read must be one where a record starts. */
static int read_records(struct table *table, const uint8_t *block, size_t first, size_t length)
{
	const uint8_t *last = block + length - RESTART_COUNT_BYTES;
	const size_t listed = big_endian(last, RESTART_COUNT_BYTES) * RESTART_BYTES;

	if (!listed || listed > length - RESTART_COUNT_BYTES - first)
		return -EBADMSG;
	const uint8_t *restart = last - listed;
	for (struct cursor cursor = { block + first, restart }; cursor.at < cursor.end;) {
		const bool is_listed = restart < last && big_endian(restart, RESTART_BYTES) ==
								 (size_t)(cursor.at - block);
		const int result =
			read_record(table, &cursor, is_listed || cursor.at == block + first);

		if (result < 0)
			return result;
		restart += is_listed ? RESTART_BYTES : 0;
	}
	return restart == last ? 0 : -EBADMSG;
}

/* Moves `offset` to the next block, or past the last that holds refs. */
static int read_block(struct table *table, uint64_t *offset)
{
	/* The first block's length and offsets count the file's header. */
	const size_t skipped = *offset ? 0 : table->header_bytes;
	const size_t first = skipped + BLOCK_HEADER_BYTES;
	uint8_t header[BLOCK_HEADER_BYTES];
	int result = read_at(table, *offset + skipped, header, sizeof(header));

	if (result < 0)
		return result;
	if (header[0] != 'r') {
		*offset = table->end;
		return header[0] == 'i' || header[0] == 'o' || header[0] == 'g' ? 0 : -EBADMSG;
	}
	const size_t length = big_endian(header + 1, sizeof(header) - 1);
	if (length < first + RESTART_COUNT_BYTES || length > table->end - *offset ||
	    (table->alignment && length > table->alignment))
		return -EBADMSG;
	/* One byte more tells whether padding follows. */
	AUTO_FREE uint8_t *block = xcalloc(length + 1, 1);
	result = spend(table, length) ?: read_at(table, *offset, block, length + 1);
	*offset += table->alignment && !block[length] ? table->alignment : length;
	return result ?: read_records(table, block, first, length);
}

static int read_header(struct table *table, uint8_t header[LONG_HEADER_BYTES])
{
	const uint8_t *hash = header + SHORT_HEADER_BYTES;
	const int result = read_at(table, 0, header, LONG_HEADER_BYTES);

	if (result < 0 || memcmp(header, "REFT", 4) != 0)
		return result ?: -EBADMSG;
	const int version = header[4];
	const bool is_sha256 = version == 2 && memcmp(hash, "s256", 4) == 0;
	if (version != 1 && !is_sha256 && (version != 2 || memcmp(hash, "sha1", 4) != 0))
		return -EBADMSG;
	table->header_bytes = version == 1 ? SHORT_HEADER_BYTES : LONG_HEADER_BYTES;
	table->id_bytes = is_sha256 ? SHA256_BYTES : SHA1_BYTES;
	table->alignment = big_endian(header + 5, 3);
	return 0;
}

static int read_footer(struct table *table, const uint8_t *header)
{
	uint8_t footer[LONG_HEADER_BYTES + POSITIONS_BYTES + CHECKSUM_BYTES];
	const size_t summed = table->header_bytes + POSITIONS_BYTES;
	struct stat status;

	if (fstat(table->fd, &status) < 0)
		return -errno;
	if ((uint64_t)status.st_size < table->header_bytes + summed + CHECKSUM_BYTES)
		return -EBADMSG;
	table->end = (uint64_t)status.st_size - summed - CHECKSUM_BYTES;
	const int result = read_at(table, table->end, footer, summed + CHECKSUM_BYTES);
	if (result == 0 &&
	    (memcmp(footer, header, table->header_bytes) != 0 ||
	     crc32(0, footer, (uInt)summed) != big_endian(footer + summed, CHECKSUM_BYTES)))
		return -EBADMSG;
	return result;
}

int reftable_read_table(int fd, size_t *budget, json_t *into)
{
	AUTO(table_done) struct table table = { .fd = fd, .budget = budget, .refs = into };
	uint8_t header[LONG_HEADER_BYTES];
	int result = read_header(&table, header) ?: read_footer(&table, header);

	if (table.end == table.header_bytes)
		return result;
	for (uint64_t offset = 0; result == 0 && offset < table.end;)
		result = read_block(&table, &offset);
	return result;
}

static int read_listed(int folder, const char *list, size_t *budget, json_t *into)
{
	AUTO_FREE char *names = xstrdup(list);
	char *rest = names;

	for (const char *name; (name = strsep(&rest, "\n"));) {
		struct stat status;

		if (!*name)
			continue;
		AUTO_CLOSE int fd = tree_open_file(folder, name, &status);
		const int result = fd < 0 ? fd : reftable_read_table(fd, budget, into);
		if (result < 0)
			return result;
	}
	return 0;
}

/* Git removes the tables that it has merged, after it has written a list without them. */
int reftable_read(int git_dir, json_t *into)
{
	AUTO_CLOSE int folder = tree_open(git_dir, "reftable", O_PATH | O_DIRECTORY);
	AUTO_BUFFER struct buffer earlier = { 0 };
	size_t budget = STACK_BYTES;

	if (folder < 0)
		return folder;
	for (int i = 0; i < MOST_READINGS; i++) {
		AUTO_BUFFER struct buffer list = { 0 };
		int result = tree_read_file(folder, "tables.list", LIST_BYTES, &list);

		if (result < 0)
			return result;
		if (text_equal(buffer_text(&list), earlier.data))
			return -EBADMSG;
		result = read_listed(folder, buffer_text(&list), &budget, into);
		if (result != -ENOENT)
			return result;
		json_object_clear(into);
		SWAP(list, earlier);
	}
	return -EAGAIN;
}
