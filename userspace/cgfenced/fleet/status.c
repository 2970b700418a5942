#include "cgfenced/fleet/status.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "bundle/bundle.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/fleet/require.h"

json_t *fleet_status(void *context, uid_t viewer)
{
	struct daemon *daemon = context;
	const struct fleet *fleet = daemon->fleet;
	const json_t *bundle = fleet->bundles.bundle, *source;
	const struct event_log *log = &daemon->log;
	AUTO_FREE char *obstacle = ceilings_obstacle(daemon);
	AUTO_FREE char *log_problem =
		log->failure ? xasprintf("cannot write %s: %s", log->path, strerror(-log->failure))
			     : NULL;
	struct error error;
	const bool enforcing = prove_enforcement(daemon, &error) == 0;
	json_t *names = json_array();
	int count = 0, auditing = 0;
	size_t i;

	json_array_foreach(fleet->ceilings.sources, i, source)
		if (!json_is_true(json_object_get(source, "trial")))
			json_array_append(names, json_object_get(source, "name"));
	FOR_EACH_SANDBOX(sandbox, daemon) {
		count += sandbox_is_visible(sandbox, viewer);
		auditing += sandbox_is_visible(sandbox, viewer) && policy_of(sandbox)->audit;
	}
	return json_pack("{ss si sb so so si si sb so so* so so sI sO? sb sb so so so so}",
			 "version", CGFENCE_VERSION, "pid", getpid(), "enforcing", enforcing,
			 "problem", json_from_bytes(enforcing ? NULL : error.text), "log_problem",
			 json_from_bytes(log_problem), "sandboxes", count, "auditing", auditing,
			 "gateway", gateways_are_well(daemon, viewer), "problems",
			 problems_list(daemon, viewer), "log_anchor",
			 viewer ? NULL
				: json_sprintf("%lld:%s", log->written.seq, log->written.hash),
			 "ceilings", names, "require", require_describe(daemon), "policy_serial",
			 json_get_integer(bundle, "serial"), "policy_expires",
			 json_object_get(bundle, "expires"), "policy_expired",
			 bundle_has_expired(bundle), "trial", bundle_trial(bundle) != NULL,
			 "ceiling_problem", json_from_bytes(fleet->ceilings.problem),
			 "bundle_problem", json_from_bytes(fleet->bundles.problem),
			 "settings_problem", json_from_bytes(fleet->settings_problem),
			 "start_problem", json_from_bytes(obstacle));
}

/* Root owns the event, as it tells of every user's sandboxes. */
int heartbeat_send(UNUSED sd_event_source *timer, UNUSED uint64_t now, void *context)
{
	struct daemon *daemon = context;
	const json_int_t seconds = daemon->settings.monitor.heartbeat;
	struct utsname system;

	if (!seconds || uname(&system) < 0)
		return 0;
	json_t *status = fleet_status(daemon, 0), *event = event_create("heartbeat", NULL, NULL);
	json_object_update_new(event, status);
	json_object_update_new(event,
			       json_pack("{si so sI}", "owner", 0, "kernel",
					 json_from_bytes(system.release), "interval", seconds));
	event_say(event, "cgfenced is %s.", daemon->proof < 0 ? "not enforcing" : "enforcing");
	publish(daemon, event);
	timer_set(&daemon->fleet->heartbeat, (uint64_t)seconds * 1000000, heartbeat_send, daemon);
	return 0;
}
