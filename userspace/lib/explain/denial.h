/* Says, of a denial, what was blocked, why, and what would allow it. */
#pragma once

#include "base/json.h"
#include "eventlog/denial_record.h"
#include "rules/ceiling.h"
#include "rules/layers.h"

struct denial_setting {
	struct layers layers;
	const char *names[LAYERS_MAX];   /* of the sandbox that each layer is from */
	const struct ceilings *ceilings; /* or NULL */
	const char *host_name;           /* by which it knows the destination, or NULL */
	const struct mounts *host;
	const struct mounts *own_view; /* of a sandbox in another mount namespace */
};

/* Adds the wording of a `denial` event. */
void denial_describe(json_t *event, const struct denial *denial,
		     const struct denial_setting *setting);
/* The hint for what a ceiling objects to. The caller frees it. */
NEVER_NULL char *ceiling_hint(bool on_trial);
