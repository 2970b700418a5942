/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The matcher, compiled into both the BPF programs and `cgfence explain`. The includer supplies:
 *
 *   struct table                        with a member `header`
 *   table_words(table, at, count)       `count` aligned words, or NULL
 *   copy_name(to, length, from)         0 on success
 *   repeat(count, step, context)        calls step(index, context) until it returns 1
 *   opaque(value)                       the same value, hidden from the verifier
 *   S_IFREG, S_IFDIR, S_IFLNK and S_IFSOCK
 */
#pragma once

#include <linux/errno.h>

#include "cgfence/table.h"

#define MATCH_INLINE static inline __attribute__((always_inline))
#define MATCH_STEP static __attribute__((unused))
#define NAME_CHUNK 16
#define PREFIX_BYTES 8
#define NAME_BYTES_MAX 1024
#define SEARCH_STEPS 32

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define NETWORK_WORD(word) __builtin_bswap32(word)
#else
#define NETWORK_WORD(word) (word)
#endif

struct name_match {
	struct table table;
	const char *name;
	__u32 length;
	__u32 state;
	__u32 branch;
	__u32 failed;
	__u8 chunk[NAME_CHUNK];
};

MATCH_INLINE __u32 target_of(__u32 cell, __u32 symbol, __u32 otherwise)
{
	return (cell & ((1 << CELL_SYMBOL_BITS) - 1)) == symbol + 1 ? cell >> CELL_SYMBOL_BITS
								    : otherwise;
}

MATCH_INLINE __u32 cell_of(struct name_match *match, __u32 branch, __u32 symbol)
{
	const __u32 *cell =
		table_words(&match->table, match->table.header->cells_at + branch + symbol, 1);

	if (!cell)
		match->failed = 1;
	return cell ? *cell : 0;
}

MATCH_INLINE __u32 follow_branch(struct name_match *match, __u32 symbol)
{
	return target_of(cell_of(match, match->branch, symbol), symbol, 0);
}

MATCH_INLINE __u32 dense_row_at(const struct name_match *match)
{
	const struct table_header *header = match->table.header;

	return header->rows_at + (match->state & ~STATE_SETTLED) * header->row_words;
}

MATCH_INLINE __u32 follow_dense_row(struct name_match *match, __u32 column)
{
	const __u32 *pair = table_words(
		&match->table, dense_row_at(match) + WORDS_OF(struct cursor) + column / 2, 1);

	if (!pair)
		match->failed = 1;
	return pair ? (__u16)(*pair >> (column % 2 * 16)) : 0;
}

MATCH_INLINE struct sparse_row sparse_row_of(struct name_match *match)
{
	const __u32 words = WORDS_OF(struct sparse_row);
	const struct sparse_row *row = table_words(
		&match->table,
		match->table.header->rows_at + (match->state & ~STATE_SETTLED) * words, words);

	if (!row)
		match->failed = 1;
	return row ? *row : (struct sparse_row){ 0 };
}

MATCH_INLINE __u32 follow_sparse_row(struct name_match *match, struct sparse_row row, __u32 column)
{
	const __u32 cell = row.cells & ROW_BRANCHES
				   ? cell_of(match, row.cells & ~ROW_BRANCHES, column)
				   : row.cells;

	return target_of(cell, column, row.otherwise);
}

MATCH_INLINE __u32 place_at_index(const struct table *table, __u32 place)
{
	return table->header->places_at + place * WORDS_OF(struct cursor);
}

/* Where the cursor is for a name that ends in this state, off the trie. */
MATCH_INLINE __u32 end_of_state(struct name_match *match)
{
	if (match->table.header->row_words)
		return dense_row_at(match);
	return place_at_index(&match->table, sparse_row_of(match).place & ~ROW_DECIDED);
}

/* Returns whether the rest of the name can change nothing. */
MATCH_INLINE int match_next(struct name_match *match, __u8 byte)
{
	if (match->branch)
		match->branch = follow_branch(match, byte);
	if (!(match->state & STATE_SETTLED)) {
		const __u32 column = match->table.header->byte_class[byte];

		match->state = match->table.header->row_words
				       ? follow_dense_row(match, column)
				       : follow_sparse_row(match, sparse_row_of(match), column);
	}
	return !match->branch && (match->state & STATE_SETTLED) ? 1 : 0;
}

MATCH_STEP long match_byte(__u32 index, void *context)
{
	struct name_match *match = context;

	if (index % NAME_CHUNK == 0) {
		const __u32 left = match->length - index;

		if (copy_name(match->chunk, left < NAME_CHUNK ? left : NAME_CHUNK,
			      match->name + index))
			match->failed = 1;
	}
	return match_next(match, match->chunk[index % NAME_CHUNK]);
}

/* Moves the cursor from a folder to one of its entries. */
MATCH_INLINE int match_name(const struct table *table, struct cursor *cursor, const char *name,
			    __u32 length)
{
	struct name_match match = {
		.table = *table,
		.name = name,
		.length = length,
		.state = opaque(cursor->state),
		.branch = cursor->branch,
		.failed = opaque(0),
	};

	if (length > NAME_BYTES_MAX)
		return -ENAMETOOLONG;
	*(__u64 *)&match.chunk[0] = *(__u64 *)&match.chunk[8] = opaque(0);
	repeat(length, match_byte, &match);
	const __u32 place = match.branch ? follow_branch(&match, END_OF_NAME) : 0;
	const __u32 at = place ? place_at_index(table, place) : end_of_state(&match);
	const struct cursor *next = table_words(table, at, WORDS_OF(struct cursor));
	if (!next || match.failed)
		return -EIO;
	*cursor = *next;
	return 0;
}

/* Whether an entry's first byte shows that it has its folder's rights, of those that are wanted. */
MATCH_INLINE int has_plain_initial(const struct cursor *folder, __u8 byte, __u32 wanted)
{
	const __u32 initial = INITIAL_BIT(byte);

	return (folder->plain_initials & initial) ||
	       (initial != INITIAL_BIT('.') && !(wanted & ~folder->dot_rights));
}

/*
 * Gives the cursor an entry's rights, but for RIGHT_WAYPOINT, if the first bytes of its name decide
 * them. Returns whether they do. The rest of the cursor stays the folder's.
 */
MATCH_INLINE int match_prefix(const struct table *table, struct cursor *cursor, const __u8 *prefix,
			      __u32 length)
{
	struct name_match match = { .table = *table,
				    .state = cursor->state,
				    .branch = cursor->branch };

	if (table->header->row_words)
		return 0;
	struct sparse_row row = sparse_row_of(&match);
	for (__u32 at = 0; match.branch || !(row.place & ROW_DECIDED); at++) {
		if (at == PREFIX_BYTES || at == length)
			return 0;
		if (match.branch)
			match.branch = follow_branch(&match, prefix[at]);
		match.state = follow_sparse_row(&match, row, table->header->byte_class[prefix[at]]);
		row = sparse_row_of(&match);
		if (match.failed)
			return 0;
	}
	const struct cursor *end = table_words(
		table, place_at_index(table, row.place & ~ROW_DECIDED), WORDS_OF(struct cursor));
	if (!end || match.failed)
		return 0;
	cursor->as_folder = end->as_folder;
	cursor->as_file = end->as_file;
	return 1;
}

/* The rights that can change the answer for `need`. */
MATCH_INLINE __u32 rights_wanted(__u32 need)
{
	if (!need)
		return RIGHT_HIDE;
	return need | RIGHT_HIDE | RIGHT_DENY | RIGHT_SHARED |
	       (need & RIGHT_WRITE ? RIGHT_PROTECT | RIGHT_UNLESS_MADE | RIGHT_REPORT : 0);
}

/* What it takes to make a name for a file of this type, or to move one to or from it. */
MATCH_INLINE __u32 need_for_name(__u32 type)
{
	const __u32 special = type && type != S_IFREG && type != S_IFDIR ? RIGHT_NO_SPECIAL : 0;

	return RIGHT_WRITE | special | (type == S_IFLNK ? RIGHT_WAYPOINT | RIGHT_REPORT_LINKS : 0);
}

MATCH_INLINE __u32 need_for_removal(__u32 type)
{
	return RIGHT_WRITE | NEED_REMOVAL | (type == S_IFLNK ? RIGHT_WAYPOINT : 0);
}

/* The rights that refuse `need` by being there. */
MATCH_INLINE __u32 rights_against(__u32 need)
{
	const __u32 writing = RIGHT_PROTECT | (need & NEED_REMOVAL ? 0 : RIGHT_UNLESS_MADE);

	return RIGHT_DENY |
	       (need & (RIGHT_WAYPOINT | RIGHT_NO_EXEC | RIGHT_NO_SPECIAL | RIGHT_LINKED)) |
	       (need & RIGHT_WRITE ? writing : 0);
}

/* 0 or a negative errno. `need` is 0 for a stat. */
MATCH_INLINE int rights_verdict(__u32 rights, __u32 need)
{
	if (rights & RIGHT_HIDE)
		return -ENOENT;
	if (!need)
		return 0;
	if (rights & RIGHT_SHARED)
		rights |= RIGHT_READ;
	if (rights & rights_against(need))
		return -EACCES;
	return need & ~rights & GRANTED_RIGHTS ? -EACCES : 0;
}

/* Whether a move between two places that can both be written leaves all rights as they were. */
MATCH_INLINE int keeps_rights(const struct cursor *from, const struct cursor *to, __u32 type,
			      int has_other_names)
{
	const __u32 other_rights = type == S_IFSOCK ? RIGHT_SOCKET : RIGHT_EXEC | RIGHT_NO_EXEC;

	if (type == S_IFDIR)
		return from->state == to->state && from->branch == to->branch &&
		       from->overflows == to->overflows;
	return !((from->as_file ^ to->as_file) & other_rights) &&
	       !(has_other_names && (from->as_file & ~to->as_file & RIGHT_LINKED));
}

#define OVERFLOW_RIGHTS (ALL_RESTRICTIONS | RIGHT_WAYPOINT | RIGHT_LINKED | REPORTS)

/* What the enforced table says of a path. */
struct enforced_rights {
	__u16 as_folder, as_file, unknown;
	__u8 cause; /* of the doubt */
	__u8 found;
	__u32 place; /* a hash of its states and branches */
};

/* What the overflow tables have said of a path so far. */
struct overflow_sum {
	__u16 as_folder, as_file, unknown;
	__u16 count;
	__u32 hash;
	struct enforced_rights enforced;
};

MATCH_INLINE void overflow_sum_add(struct overflow_sum *sum, const struct cursor *overflow,
				   __u32 unknown)
{
	const __u64 where = (__u64)overflow->branch << 16 | overflow->state;

	sum->as_folder |= overflow->as_folder & OVERFLOW_RIGHTS;
	sum->as_file |= overflow->as_file & OVERFLOW_RIGHTS;
	sum->unknown |= unknown & OVERFLOW_RIGHTS;
	sum->hash =
		((where ^ (__u64)sum->hash << 32) + sum->hash + 1) * 0x9e3779b97f4a7c15ULL >> 32;
	sum->count++;
}

MATCH_INLINE void overflow_sum_apply(const struct overflow_sum *sum, struct cursor *cursor)
{
	cursor->as_folder |= sum->as_folder;
	cursor->as_file |= sum->as_file;
	cursor->overflows = sum->hash;
}

MATCH_INLINE __u32 filesystem_hash(__u32 device)
{
	return (device * 0x9e3779b1U) >> 12;
}

MATCH_INLINE const struct table_filesystem *find_filesystem(const struct table *table, __u32 device)
{
	const struct table_header *header = table->header;

	for (__u32 probe = 0; probe < FILESYSTEM_PROBES; probe++) {
		const __u32 slot = (filesystem_hash(device) + probe) & header->filesystem_mask;
		const __u32 words = WORDS_OF(struct table_filesystem);
		const struct table_filesystem *entry =
			table_words(table, header->filesystems_at + slot * words, words);

		if (entry && entry->device == device)
			return entry;
	}
	return (void *)0;
}

struct span_search {
	struct table table;
	__u64 high, low; /* the key */
	__u32 at, count; /* the spans that may still hold it */
};

MATCH_STEP long halve_spans(__u32 index __attribute__((unused)), void *context)
{
	struct span_search *search = context;
	const __u32 half = search->count / 2;
	const __u32 middle = search->at + half * WORDS_OF(struct table_span);

	if (!half)
		return 1;
	const struct table_span *span = table_words(&search->table, middle, WORDS_OF(*span));
	if (!span)
		return 1;
	const __u64 high = (__u64)span->first[0] << 32 | span->first[1];
	const __u64 low = (__u64)span->first[2] << 32 | span->first[3];
	if (high < search->high || (high == search->high && low <= search->low)) {
		search->at = middle;
		search->count -= half;
	} else {
		search->count = half;
	}
	return search->count == 1 ? 1 : 0;
}

MATCH_INLINE const struct table_span *find_span(struct span_search *search,
						const struct table_list *list)
{
	search->at = list->at;
	search->count = list->count;
	repeat(SEARCH_STEPS, halve_spans, search);
	if (search->count != 1)
		return (void *)0;
	return table_words(&search->table, search->at, WORDS_OF(struct table_span));
}

MATCH_INLINE int endpoint_is_ipv4(const struct endpoint *to)
{
	return !to->address[0] && !to->address[1] && to->address[2] == NETWORK_WORD(0xffffU);
}

MATCH_INLINE int endpoint_is_loopback(const struct endpoint *to)
{
	if (endpoint_is_ipv4(to))
		return NETWORK_WORD(to->address[3]) >> 24 == 127;
	return !(to->address[0] | to->address[1] | to->address[2]) &&
	       to->address[3] == NETWORK_WORD(1U);
}

/* 0.0.0.0 and :: mean this machine. Returns whether `to` was one of them. */
MATCH_INLINE int endpoint_resolve_unspecified(struct endpoint *to)
{
	if (to->address[0] | to->address[1] | to->address[3])
		return 0;
	if (to->address[2] && !endpoint_is_ipv4(to))
		return 0;
	to->address[3] = to->address[2] ? NETWORK_WORD(0x7f000001U) : NETWORK_WORD(1U);
	return 1;
}

/* A set of enum port_verdict. Only PORT_ALLOW alone allows. */
MATCH_INLINE __u32 match_endpoint(const struct table *table, const struct endpoint *to)
{
	struct span_search search = {
		.table = *table,
		.high = (__u64)NETWORK_WORD(to->address[0]) << 32 | NETWORK_WORD(to->address[1]),
		.low = (__u64)NETWORK_WORD(to->address[2]) << 32 | NETWORK_WORD(to->address[3]),
	};
	const struct table_span *span = find_span(
		&search, endpoint_is_ipv4(to) ? &table->header->ipv4 : &table->header->ipv6);

	if (!span)
		return 0;
	search.high = 0;
	search.low = to->port;
	span = find_span(&search, &span->ports);
	return span ? span->verdict : 0;
}

MATCH_INLINE int match_listen(const struct table *table, __u32 port)
{
	struct span_search search = { .table = *table, .low = port };
	const struct table_span *span = find_span(&search, &table->header->listen);

	return span && span->verdict == PORT_ALLOW;
}
