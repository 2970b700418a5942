#include "decide/verdict.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

/* Judging is quadratic in these. */
#define MOST_MATCHES 256

struct gateway_layer layer_of_ceiling(const struct policy *ceiling)
{
	return (struct gateway_layer){ ceiling, ceiling->audit ? TITLE_OF_TRIAL : TITLE_OF_CEILING,
				       ceiling->unlisted & UNLISTED_HOSTS };
}

struct name_rules name_rules_find(const struct name_layers *layers, const char *name)
{
	struct name_rules rules = { .layers = layers, .name = name };
	const uint64_t now = boot_time_now();

	if (!host_name_is_valid(name))
		return rules;
	FOR_EACH(layer, layers)
		FOR_EACH(rule, &layer->policy->hosts)
			if (rules.matches.count <= MOST_MATCHES &&
			    host_rule_covers(rule, name, 0, now))
				ARRAY_PUSH(&rules.matches, (struct name_match){ layer, rule });
	return rules;
}

void name_rules_done(struct name_rules *rules)
{
	free(TAKE(rules->matches.items));
}

static bool has_port(struct port_range ports, uint32_t port)
{
	return port >= ports.first && port <= ports.last;
}

static uint64_t deadline_of(const struct host_rule *rule)
{
	return rule && rule->expires ? rule->expires : UINT64_MAX;
}

/* Of several rules that allow it, the one that lasts longest is cited. */
static struct name_verdict judge_port(const struct name_rules *rules,
				      const struct gateway_layer *layer, uint32_t port,
				      bool is_private)
{
	struct name_verdict verdict = { false, layer->unlisted_allowed ? NAME_FINE : NAME_UNLISTED,
					layer, NULL };

	FOR_EACH(match, &rules->matches) {
		const struct host_rule *rule = match->rule;

		if (match->layer != layer || !has_port(rule->ports, port))
			continue;
		if (rule->deny)
			return (struct name_verdict){ false, NAME_DENIED, layer, rule };
		const bool fits = !is_private || rule->may_be_private;
		if (verdict.fault || (fits && deadline_of(rule) > deadline_of(verdict.rule)))
			verdict = (struct name_verdict){ false, fits ? NAME_FINE : NAME_PRIVATE,
							 layer, rule };
	}
	return verdict;
}

static uint32_t edge_of(struct port_range ports, uint32_t port)
{
	if (ports.last < port)
		return UINT16_MAX + 1;
	return ports.first > port ? ports.first : ports.last + 1U;
}

/* The first port after `port` at which a verdict can change. */
static uint32_t next_edge(const struct name_rules *rules, uint32_t port)
{
	uint32_t edge = UINT16_MAX + 1;

	FOR_EACH(match, &rules->matches)
		edge = MIN(edge, edge_of(match->rule->ports, port));
	return edge;
}

static struct name_verdict judge_any_port(const struct name_rules *rules,
					  const struct gateway_layer *layer, bool is_private)
{
	struct name_verdict nearest = { false, NAME_UNLISTED, layer, NULL };

	for (uint32_t port = 1; port <= UINT16_MAX; port = next_edge(rules, port)) {
		const struct name_verdict verdict = judge_port(rules, layer, port, is_private);

		if (!verdict.fault)
			return verdict;
		if (verdict.fault > nearest.fault)
			nearest = verdict;
	}
	return nearest;
}

/* A refusal counts before a report, and a ceiling's before one that a policy's author can lift. */
static int weight_of(const struct name_verdict *verdict)
{
	if (!verdict->fault)
		return 0;
	return (verdict->allowed ? 1 : 3) + verdict->layer->policy->is_ceiling;
}

struct name_verdict name_judge(const struct name_rules *rules, uint16_t port, bool is_private)
{
	struct name_verdict result = { .fault = NAME_UNLISTED };

	if (rules->matches.count > MOST_MATCHES)
		return (struct name_verdict){ .fault = NAME_TOO_INTRICATE };
	if (!host_name_is_valid(rules->name))
		return result;
	FOR_EACH(layer, rules->layers) {
		struct name_verdict verdict = port ? judge_port(rules, layer, port, is_private)
						   : judge_any_port(rules, layer, is_private);

		verdict.allowed = !verdict.fault || layer->policy->audit;
		if (!result.layer || weight_of(&verdict) > weight_of(&result))
			result = verdict;
	}
	return result;
}

char *name_verdict_why(const struct name_verdict *verdict)
{
	const char *title = verdict->layer ? verdict->layer->title : "the policy";

	switch (verdict->fault) {
	case NAME_FINE:
		return xasprintf("%s allows it", title);
	case NAME_DENIED:
		return xasprintf("%s denies it", title);
	case NAME_PRIVATE:
		return xasprintf("its address is private, which %s does not allow", title);
	case NAME_TOO_INTRICATE:
		return xasprintf("its rules are too many, or open more than %d runs of ports",
				 LIMIT_PORT_RUNS);
	default:
		return strcmp(title, "the policy") == 0
			       ? xstrdup("no rule allows it")
			       : xasprintf("no rule of %s allows it", title);
	}
}

static bool is_web(const struct name_rules *rules, uint32_t port)
{
	FOR_EACH(match, &rules->matches)
		if (has_port(match->rule->ports, port) && host_rule_limits_requests(match->rule))
			return true;
	FOR_EACH(layer, rules->layers)
		FOR_EACH(secret, &layer->policy->secrets)
			if (secret_covers(secret, rules->name, (uint16_t)port))
				return true;
	return port == PORT_HTTP || port == PORT_HTTPS;
}

static uint32_t next_web_edge(const struct name_rules *rules, uint32_t port)
{
	uint32_t edge = MIN(edge_of((struct port_range){ PORT_HTTP, PORT_HTTP }, port),
			    edge_of((struct port_range){ PORT_HTTPS, PORT_HTTPS }, port));

	FOR_EACH(layer, rules->layers)
		FOR_EACH(secret, &layer->policy->secrets)
			if (secret_covers(secret, rules->name, 0))
				edge = MIN(edge, edge_of(secret->ports, port));
	return MIN(edge, next_edge(rules, port));
}

static struct resolved_ports run_from(const struct name_rules *rules, struct opening opening,
				      uint32_t port)
{
	struct resolved_ports run = { opening.deadline, (uint16_t)port,
				      (uint16_t)(next_web_edge(rules, port) - 1),
				      PORT_ACTION_DIRECT };

	if (is_web(rules, port))
		run.port_action = PORT_ACTION_GATEWAY;
	else if (opening.web_only)
		run.deadline = 0;
	bool is_audited = false, is_refused = false, is_denied = false, is_listed = false;
	FOR_EACH(layer, rules->layers) {
		const struct name_verdict verdict =
			judge_port(rules, layer, port, opening.is_private);

		/* What audit mode would refuse is reported by the gateway, or else by the kernel.
		 */
		if (layer->policy->audit && run.port_action == PORT_ACTION_GATEWAY)
			continue;
		if (!verdict.fault)
			run.deadline = MIN(run.deadline, deadline_of(verdict.rule));
		if (layer->policy->audit) {
			is_audited |= verdict.fault;
			continue;
		}
		is_refused |= verdict.fault;
		is_denied |= verdict.fault == NAME_DENIED;
		is_listed |= !layer->unlisted_allowed;
	}
	/* The enforced table knows only addresses, so it is told where names make a difference. */
	if (is_denied && rules->layers->items->policy->audit)
		run.port_action = PORT_ACTION_DENIED;
	else if (is_refused || (is_audited && !is_listed))
		run.deadline = 0;
	else if (is_audited)
		run.port_action = PORT_ACTION_AUDITED;
	return run;
}

static int add_run(struct resolved *into, struct resolved_ports run, uint64_t now)
{
	struct resolved_ports *vacant = NULL;

	for (struct resolved_ports *held = into->runs; held < into->runs + LIMIT_PORT_RUNS;
	     held++) {
		if (held->deadline <= now) {
			vacant = vacant ?: held;
		} else if (held->port_action == run.port_action && held->first == run.first &&
			   held->last == run.last) {
			held->deadline = MAX(held->deadline, run.deadline);
			return 0;
		}
	}
	if (!vacant)
		return -E2BIG;
	*vacant = run;
	return 0;
}

int name_open_ports(const struct name_rules *rules, struct opening opening, struct resolved *into)
{
	const uint64_t now = boot_time_now();
	struct resolved_ports open = { 0 };
	int result = rules->matches.count > MOST_MATCHES ? -E2BIG : 0;

	for (uint32_t port = 1; result == 0 && port <= UINT16_MAX; port = open.last + 1U) {
		const struct resolved_ports run = run_from(rules, opening, port);

		if (run.deadline == open.deadline && run.port_action == open.port_action) {
			open.last = run.last;
			continue;
		}
		result = open.deadline > now ? add_run(into, open, now) : 0;
		open = run;
	}
	return result == 0 && open.deadline > now ? add_run(into, open, now) : result;
}
