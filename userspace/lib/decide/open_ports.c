/* The ports that a name opens on an address, as the kernel's map holds them. */
#include <errno.h>
#include <sys/param.h>

#include "decide/hosts.h"
#include "decide/ports.h"

static bool is_web(const struct host_matches *matches, uint32_t port)
{
	FOR_EACH(match, matches)
		if (port_range_has(match->rule->ports, port) &&
		    host_rule_limits_requests(match->rule))
			return true;
	FOR_EACH(layer, matches->layers)
		FOR_EACH(secret, &layer->policy->secrets)
			if (secret_covers(secret, matches->name, (uint16_t)port))
				return true;
	return port == PORT_HTTP || port == PORT_HTTPS;
}

static uint32_t next_web_edge(const struct host_matches *matches, uint32_t port)
{
	uint32_t edge = MIN(port_range_edge((struct port_range){ PORT_HTTP, PORT_HTTP }, port),
			    port_range_edge((struct port_range){ PORT_HTTPS, PORT_HTTPS }, port));

	FOR_EACH(layer, matches->layers)
		FOR_EACH(secret, &layer->policy->secrets)
			if (secret_covers(secret, matches->name, 0))
				edge = MIN(edge, port_range_edge(secret->ports, port));
	return MIN(edge, host_next_edge(matches, port));
}

static struct resolved_ports run_from(const struct host_matches *matches, struct opening opening,
				      uint32_t port)
{
	struct resolved_ports run = { opening.deadline, (uint16_t)port,
				      (uint16_t)(next_web_edge(matches, port) - 1),
				      PORT_ACTION_DIRECT };

	if (is_web(matches, port))
		run.port_action = PORT_ACTION_GATEWAY;
	else if (opening.web_only)
		run.deadline = 0;
	bool is_audited = false, is_refused = false, is_denied = false, is_listed = false;
	FOR_EACH(layer, matches->layers) {
		const struct host_decision decision =
			host_decide_in(matches, layer, port, opening.is_private);

		/* What audit mode would refuse is reported by the gateway, or else by the kernel.
		 */
		if (layer->policy->audit && run.port_action == PORT_ACTION_GATEWAY)
			continue;
		if (!decision.fault)
			run.deadline = MIN(run.deadline, host_rule_deadline(decision.rule));
		if (layer->policy->audit) {
			is_audited |= decision.fault;
			continue;
		}
		is_refused |= decision.fault;
		is_denied |= decision.fault == HOST_DENIED;
		is_listed |= !layer_allows_unlisted(layer);
	}
	/* The enforced table knows only addresses, so it is told where names make a difference. */
	if (is_denied && matches->layers->items->policy->audit)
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

int host_open_ports(const struct host_matches *matches, struct opening opening,
		    struct resolved *into)
{
	const uint64_t now = boot_time_now();
	struct resolved_ports open = { 0 };
	int result = matches->count > HOST_MATCHES_MAX ? -E2BIG : 0;

	for (uint32_t port = 1; result == 0 && port <= UINT16_MAX; port = open.last + 1U) {
		const struct resolved_ports run = run_from(matches, opening, port);

		if (run.deadline == open.deadline && run.port_action == open.port_action) {
			open.last = run.last;
			continue;
		}
		result = open.deadline > now ? add_run(into, open, now) : 0;
		open = run;
	}
	return result == 0 && open.deadline > now ? add_run(into, open, now) : result;
}
