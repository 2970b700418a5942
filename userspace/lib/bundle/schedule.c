#include "bundle/schedule.h"

#include <sys/param.h>

#include "base/backoff.h"

#define FIRST_RETRY_SECONDS 30U
#define LONGEST_IN_INTERVALS 4

uint64_t poll_pause(uint32_t interval, unsigned int failures, uint64_t random)
{
	const uint64_t retry = backoff_pause(MIN(interval, FIRST_RETRY_SECONDS),
					     (uint64_t)LONGEST_IN_INTERVALS * interval, failures);

	return backoff_jitter(1000 * (failures ? retry : interval), random);
}
