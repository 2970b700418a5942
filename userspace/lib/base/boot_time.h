/* Moments in nanoseconds of CLOCK_BOOTTIME, the clock by which the kernel keeps deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NANOSECONDS 1000000000LL
#define NEVER 0
#define END_OF_TIME UINT64_MAX

static inline uint64_t boot_time_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)(now.tv_sec * NANOSECONDS + now.tv_nsec);
}

static inline uint64_t deadline_after(int64_t seconds)
{
	return seconds ? boot_time_now() + (uint64_t)(seconds * NANOSECONDS) : NEVER;
}

static inline struct timespec wall_time_of(uint64_t boot_time)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	const int64_t then =
		wall.tv_sec * NANOSECONDS + wall.tv_nsec + (int64_t)(boot_time - boot_time_now());
	return (struct timespec){ then / NANOSECONDS, then % NANOSECONDS };
}
