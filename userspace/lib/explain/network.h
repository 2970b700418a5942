/* Says, of a refused name, connection or request, what was blocked, why, and what would allow it.
 */
#pragma once

#include "explain/denial.h"

/* Adds the members of a `denial` event. gateway/protocol.h has the form of `facts`. */
int network_denial_describe(json_t *event, const json_t *facts, bool audited,
			    const struct denial_setting *setting);
