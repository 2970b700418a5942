#include "decide/hosts.h"

#include <sys/param.h>

#include "decide/ports.h"

struct host_layer layer_of_ceiling(const struct policy *ceiling)
{
	return (struct host_layer){ ceiling, ceiling->audit ? LAYER_TRIAL : LAYER_CEILING };
}

struct host_matches host_matches_find(const struct host_layers *layers, const char *name)
{
	struct host_matches matches = { .layers = layers, .name = name };
	const bool is_valid = host_name_is_valid(name);
	const uint64_t now = boot_time_now();

	if (!name)
		return matches;
	FOR_EACH(layer, layers)
		FOR_EACH(rule, &layer->policy->hosts)
			if (matches.count <= HOST_MATCHES_MAX && (is_valid || rule->deny) &&
			    host_rule_covers(rule, name, 0, now))
				ARRAY_PUSH(&matches, (struct host_match){ layer, rule });
	return matches;
}

void host_matches_done(struct host_matches *matches)
{
	free(TAKE(matches->items));
}

/* Of several rules that allow it, the one that lasts longest is cited. */
struct host_decision host_decide_in(const struct host_matches *matches,
				    const struct host_layer *layer, uint32_t port, bool is_private)
{
	struct host_decision decision = { false,
					  layer_allows_unlisted(layer) ? HOST_FINE : HOST_UNLISTED,
					  layer, NULL };

	FOR_EACH(match, matches) {
		const struct host_rule *rule = match->rule;

		if (!host_match_applies(match, layer, port))
			continue;
		if (rule->deny)
			return (struct host_decision){ false, HOST_DENIED, layer, rule };
		const bool fits = host_rule_fits(rule, is_private);
		if (decision.fault ||
		    (fits && host_rule_deadline(rule) > host_rule_deadline(decision.rule)))
			decision = (struct host_decision){ false, fits ? HOST_FINE : HOST_PRIVATE,
							   layer, rule };
	}
	return decision;
}

uint32_t host_next_edge(const struct host_matches *matches, uint32_t port)
{
	uint32_t edge = UINT16_MAX + 1;

	FOR_EACH(match, matches)
		edge = MIN(edge, port_range_edge(match->rule->ports, port));
	return edge;
}

static struct host_decision decide_any_port(const struct host_matches *matches,
					    const struct host_layer *layer, bool is_private)
{
	struct host_decision nearest = { false, HOST_UNLISTED, layer, NULL };

	for (uint32_t port = 1; port <= UINT16_MAX; port = host_next_edge(matches, port)) {
		const struct host_decision decision =
			host_decide_in(matches, layer, port, is_private);

		if (!decision.fault)
			return decision;
		if (decision.fault > nearest.fault)
			nearest = decision;
	}
	return nearest;
}

/* A refusal counts before a report, and a ceiling's before one that a policy's author can lift. */
static int weight_of(const struct host_decision *decision)
{
	if (!decision->fault)
		return 0;
	return (decision->allowed ? 1 : 3) + layer_is_ceiling(decision->layer->kind);
}

struct host_decision host_decide(const struct host_matches *matches, uint16_t port, bool is_private)
{
	struct host_decision result = { .fault = HOST_UNLISTED };

	if (matches->count > HOST_MATCHES_MAX)
		return (struct host_decision){ .fault = HOST_TOO_INTRICATE };
	if (!host_name_is_valid(matches->name))
		return result;
	FOR_EACH(layer, matches->layers) {
		struct host_decision decision =
			port ? host_decide_in(matches, layer, port, is_private)
			     : decide_any_port(matches, layer, is_private);

		decision.allowed = !decision.fault || layer->policy->audit;
		if (!result.layer || weight_of(&decision) > weight_of(&result))
			result = decision;
	}
	return result;
}
