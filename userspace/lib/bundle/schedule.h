/* When a machine polls, and whether it takes part in a trial. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Milliseconds until the next poll, after so many failures in a row. `interval` is in seconds. */
uint64_t poll_pause(uint32_t interval, unsigned int failures, uint64_t random);
/* From 0 to 99. A trial of N percent holds on the machines whose lot is below N. */
unsigned int trial_lot(const char *machine);
/* What tells this machine from others. The caller frees it. */
char *machine_identity(void);
