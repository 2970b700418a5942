/* What cgfence-explain has been told, and its replies. protocol.h has the messages. */
#pragma once

#include "base/mounts.h"
#include "process/message.h"
#include "rules/ceiling.h"

struct known_sandbox {
	uint32_t handle, parent;
	char *name;
	struct policy policy;
	struct ceilings ceilings;
	struct mounts view;
	bool is_require, is_container;
};

/* All zeroes knows nothing. */
struct explainer {
	struct mounts host;
	ARRAY(struct known_sandbox) sandboxes;
};

/* Returns the reply, or NULL if the message gets none. */
json_t *explainer_handle(struct explainer *explainer, const struct message *message);
void explainer_done(struct explainer *explainer);
