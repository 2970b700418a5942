#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST_WORD 40

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edits_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			size_t least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			least = MIN(least, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	return cost[a_length][b_length];
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
	const size_t length = strlen(spelling->word);
	const size_t candidate_length = strlen(candidate);

	if (length > LONGEST_WORD || candidate_length > LONGEST_WORD)
		return;
	const size_t distance = edits_between(spelling->word, length, candidate, candidate_length);
	if (distance <= (length > 4 ? 2 : 1) &&
	    (!spelling->best || distance < spelling->distance)) {
		spelling->best = candidate;
		spelling->distance = distance;
	}
}
