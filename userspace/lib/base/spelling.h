/* "Did you mean ...?" */
#pragma once

#include <stddef.h>

/* Set `word`, offer each candidate, then read `best`: NULL if none is close. */
struct spelling {
	const char *word;
	const char *best;
	size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *candidate);
