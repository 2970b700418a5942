/* What the daemon says of one sandbox. protocol.h has the form. */
#pragma once

#include "base/json.h"
#include "rules/policy.h"

struct description {
	bool is_valid;
	uint32_t parent;      /* or 0 */
	struct policy policy; /* with its grants */
	ARRAY(struct policy) ceilings;
	char *siblings; /* of a container: the file with their names */
	json_t *secrets;
	json_t *renewed; /* secrets that a keeper has replaced. They outlast a new description */
};

/* Replaces `description`. `json` may be NULL. After a failure it is not valid. */
int description_read(struct description *description, const json_t *json);
/* Its `stand_in` and `value`, or NULL. */
const json_t *description_secret(const struct description *description, const char *name);
void description_done(struct description *description);
