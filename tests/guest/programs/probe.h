/* A request to the probe. The first `arena_bytes` of the arena follow it, and its result. */
#pragma once

#include <stdint.h>

/* Low enough for 32-bit calls, and below the program, where its random heap never lands. */
#define ARENA ((void *)0x100000)
#define ARENA_BYTES (1 << 20)

struct request {
	int64_t action;
	int64_t number;
	int64_t args[6];
	int64_t arena_bytes;
};
