/* What the user has linked into an agent's folder from elsewhere. */
#pragma once

struct policy_resolver;

/* Fills ${agent_links}, for the agents whose presets are loaded. */
void agent_links_find(struct policy_resolver *resolver);
