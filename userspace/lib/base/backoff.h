/* Pauses between tries, in any unit. */
#pragma once

#include <stdint.h>

/* `first` after one failure, twice as long after each further one, and at most `longest`. */
static inline uint64_t backoff_pause(uint64_t first, uint64_t longest, unsigned int failures)
{
	for (; failures > 1 && first < longest; failures--)
		first *= 2;
	return first < longest ? first : longest;
}

/* Within a quarter of `mean`, so that a fleet does not come back all at once. */
static inline uint64_t backoff_jitter(uint64_t mean, uint64_t random)
{
	return mean - mean / 4 + random % (mean / 2 + 1);
}
