/* When a machine polls. */
#pragma once

#include <stdint.h>

/* Milliseconds until the next poll, after so many failures in a row. `interval` is in seconds. */
uint64_t poll_pause(uint32_t interval, unsigned int failures, uint64_t random);
