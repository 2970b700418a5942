/* A failure that is not the policy's. To the program it looks much like a refusal. */
#pragma once

#include "gateway/sandbox.h"

#define NOT_THE_POLICY "The cause is the network or the server, not the sandbox's policy."

/* `op` is "connect" or "resolve". Past a few in a second, and for repeats, nothing is reported. */
void unreachable_report(struct sandbox *sandbox, const struct orig_dst *orig_dst, const char *op,
			const char *target, const char *why);
