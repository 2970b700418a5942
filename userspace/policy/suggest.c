#include "policy/suggest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST 64

static int same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours; case is free. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
	int cost[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = (int)(i + j);
				continue;
			}
			cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					 cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return (size_t)cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
	const size_t typed = strlen(suggestion->typed), offered = strlen(word);

	if (typed > LONGEST || offered > LONGEST)
		return;
	const size_t distance = edit_distance(suggestion->typed, typed, word, offered);
	if (distance <= (typed > 4 ? 2 : 1) &&
	    (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = word;
		suggestion->distance = distance;
	}
}
