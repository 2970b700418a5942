/* Keeps a sandbox's copy of a JSON file in step with the user's. */
#pragma once

#include "base/json.h"

struct json_merge {
	const char *const *pinned; /* keys that always get the user's value; ends with NULL */
	struct strlist undone;     /* those of them that the copy had changed */
};

/* Makes in `copy` the changes from `before` to `now`. All three are objects, or NULL for none. */
void json_merge(struct json_merge *merge, json_t *before, json_t *now, json_t *copy);
