/* The rights of one path. */
#pragma once

#include <stdint.h>

#include "cgfence/table.h"

#define RESTRICTIONS (RIGHT_PROTECT | RIGHT_DENY | RIGHT_HIDE)

struct rights {
	uint16_t as_folder, as_file;
};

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
		rights &= ~(RIGHT_WRITE | RIGHT_SHARED | RIGHT_WAYPOINT);
	return (uint16_t)rights;
}

/* Only a folder is shared, and only what is not a folder can be a symlink. */
static inline struct rights rights_add(struct rights to, unsigned int as_folder,
				       unsigned int as_file)
{
	return (struct rights){ rights_simplify((to.as_folder | as_folder) & ~RIGHT_WAYPOINT),
				rights_simplify((to.as_file | as_file) & ~RIGHT_SHARED) };
}
