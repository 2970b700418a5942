/* Tests of one rule, for the files of this library. */
#pragma once

#include "decide/hosts.h"

static inline bool port_range_has(struct port_range ports, uint32_t port)
{
	return port >= ports.first && port <= ports.last;
}

/* The first port after `port` at which the range begins or has ended. */
static inline uint32_t port_range_edge(struct port_range ports, uint32_t port)
{
	if (ports.last < port)
		return UINT16_MAX + 1;
	return ports.first > port ? ports.first : ports.last + 1U;
}

static inline uint64_t host_rule_deadline(const struct host_rule *rule)
{
	return rule && rule->expires ? rule->expires : UINT64_MAX;
}

static inline bool host_match_applies(const struct host_match *match,
				      const struct host_layer *layer, uint32_t port)
{
	return match->layer == layer && port_range_has(match->rule->ports, port);
}

static inline bool host_rule_fits(const struct host_rule *rule, bool is_private)
{
	return !is_private || rule->may_be_private;
}

/* The first port after `port` at which a decision can change. */
uint32_t host_next_edge(const struct host_matches *matches, uint32_t port);
