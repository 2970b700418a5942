/* Moments on the monotonic clock, in milliseconds. A negative one never comes. */
#pragma once

#include <stdint.h>
#include <time.h>

#define DEADLINE_NEVER (-1)

static inline int64_t deadline_in(int milliseconds)
{
	struct timespec now;

	if (milliseconds < 0)
		return DEADLINE_NEVER;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000 + milliseconds;
}

/* A timeout for poll(): 0 once the deadline has passed. */
static inline int deadline_left(int64_t deadline)
{
	if (deadline < 0)
		return -1;
	const int64_t left = deadline - deadline_in(0);
	return left > INT32_MAX ? INT32_MAX : left > 0 ? (int)left : 0;
}

static inline int64_t deadline_earlier(int64_t a, int64_t b)
{
	return a < 0 || (b >= 0 && b < a) ? b : a;
}
