/*
 * What an agent has to write, but an unconfined start would act on, it gets as a copy. Copies are
 * made inside the sandbox, so they can carry nothing past the policy.
 */
#pragma once

#include <stdbool.h>

#include "base/json.h"
#include "base/memory.h"

struct agent_copy {
	enum {
		COPY_JSON,        /* follows the user's file, and keeps its own changes */
		COPY_NEW_ENTRIES, /* gets each entry of the user's folder once */
	} kind;
	char *from, *to;
	const char *const *pinned; /* see struct json_merge */
	json_t *content;           /* in place of what `from` holds, or NULL */
};

struct agent_copies {
	struct agent_copy *items;
	size_t count, capacity;
	bool is_quiet;
};

/* Says on standard error what went wrong, and goes on. */
void agent_copies_make(const struct agent_copies *copies);
void agent_copies_done(struct agent_copies *copies);
