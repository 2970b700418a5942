/* The rights of one path. */
#pragma once

#include <stdint.h>

#include "cgfence/table.h"

struct rights {
	uint16_t as_folder, as_file;
};

#define MOOT_IF_PROTECTED                                                                          \
	(RIGHT_WAYPOINT | RIGHT_NO_SPECIAL | RIGHT_UNLESS_MADE | RIGHT_LINKED | REPORTS)

/* Drops what a stronger right makes moot, so that paths that behave alike compare equal. */
static inline uint16_t rights_simplify(unsigned int rights)
{
	if (rights & RIGHT_HIDE)
		return RIGHT_HIDE;
	if (rights & RIGHT_DENY)
		return RIGHT_DENY;
	if (rights & RIGHT_WRITE)
		rights = (rights | RIGHT_READ) & ~RIGHT_SHARED;
	if (rights & RIGHT_PROTECT)
		rights &= ~(RIGHT_WRITE | RIGHT_SHARED | MOOT_IF_PROTECTED);
	return (uint16_t)rights;
}

/* Only a folder is shared, and only what is not a folder can be a symlink. */
static inline struct rights rights_add(struct rights to, unsigned int as_folder,
				       unsigned int as_file)
{
	return (struct rights){ rights_simplify((to.as_folder | as_folder) & ~RIGHT_WAYPOINT),
				rights_simplify((to.as_file | as_file) & ~RIGHT_SHARED) };
}

/* Two names of one file give the rights of both; two layers of policy, only what both allow. */
enum blend {
	BLEND_NAMES,
	BLEND_LAYERS,
};

static inline unsigned int rights_in_both(unsigned int a, unsigned int b)
{
	const unsigned int may_create = RIGHT_SHARED | RIGHT_WRITE;

	return (a & b & GRANTED_RIGHTS) | ((a | b) & ~(GRANTED_RIGHTS | RIGHT_SHARED)) |
	       ((a & may_create) && (b & may_create) ? RIGHT_SHARED : 0);
}

static inline struct rights rights_blend(enum blend blend, struct rights a, struct rights b)
{
	if (blend == BLEND_NAMES)
		return rights_add(a, b.as_folder, b.as_file);
	return rights_add((struct rights){ 0 }, rights_in_both(a.as_folder, b.as_folder),
			  rights_in_both(a.as_file, b.as_file));
}
