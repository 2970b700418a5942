/* What a denial suggests: the narrowest grant that will also serve next time. */
#pragma once

#include "base/json.h"
#include "explain/generalize.h"

struct offer {
	const char *access; /* the flag of `cgfence allow` without its dashes; NULL if none helps */
	char *scope;        /* its value; NULL if none is worth suggesting */
	const char *risk;   /* see explain/risk.h; or NULL */
};

#define AUTO_OFFER AUTO(offer_done)

/*
 * What to grant for changing `path`: a tool's folder of caches, the folder of a `new` name that is
 * different each time, or else `path`. NULL if that folder is shared. The caller frees it.
 */
char *lasting_path(const struct surroundings *surroundings, const char *path, bool is_new);
/* The `cgfence allow` command, safe to print and to paste. The caller frees it. */
NEVER_NULL char *allow_command(const char *sandbox, const struct offer *offer);
/* Sets `hint`, which it takes over and puts a warning before, `access`, `scope` and `risk`. */
void offer_describe(json_t *event, const struct offer *offer, char *hint);
void offer_done(struct offer *offer);
