/* The kernel's record of a denial. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/mounts.h"
#include "cgfence/denial.h"

#define RECORD_BYTES_MAX (sizeof(struct denial) + DENIAL_TEXT_BYTES)

size_t record_size(const struct denial *denial);
bool record_is_whole(const struct denial *denial, size_t size);
/* The part's path from the root of its filesystem, or as much of it as was recorded. */
NEVER_NULL char *record_inner_path(const struct denial *denial, enum denial_part part);
/* Of a TARGET_TEXT: its bytes, which may hold NULs. */
const char *record_text(const struct denial *denial, size_t *ret_length);
/* Appends the part's paths as the host shows them, or a description where it shows none. */
void record_names(const struct denial *denial, enum denial_part part,
		  const struct mounts *const views[], size_t view_count, struct strlist *ret);
