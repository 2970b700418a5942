#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline uint64_t random_number(void)
{
	uint64_t number;

	arc4random_buf(&number, sizeof(number));
	return number;
}
