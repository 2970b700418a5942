/* Whether the daemon keeps its promises. */
#pragma once

#include "cgfenced/core/events.h"

/*
 * Publishes a `health` event, and makes `status` unhealthy until `key` is cleared. The problem of a
 * `sandbox`, which may be NULL, ends with it, and shows only to those who may see that.
 */
PRINTF_LIKE(4, 5)
void problem_set(struct daemon *daemon, struct sandbox *sandbox, const char *key,
		 const char *format, ...);
/* Returns whether there was one. */
bool problem_clear(struct daemon *daemon, struct sandbox *sandbox, const char *key);
/* A list of sentences. */
json_t *problems_list(const struct daemon *daemon, uid_t viewer);
/* Whether the viewer's gateway is as it should be; for root, everyone's. */
bool gateways_are_well(const struct daemon *daemon, uid_t viewer);
/* 0 if a test denial has just proven enforcement, otherwise -ENOTRECOVERABLE. */
int prove_enforcement(struct daemon *daemon, struct error *error);
