#include "cgfenced/fleet/reload.h"

#include <errno.h>

#include "base/paths.h"
#include "bundle/bundle.h"
#include "cgfenced/core/jobs.h"
#include "cgfenced/enforce/require.h"
#include "cgfenced/fleet/bundles.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/systemd/userdb.h"
#include "process/watchdog.h"

struct reading {
	struct daemon_settings *settings;
	struct error *error;
};

static int read_settings(void *context)
{
	const struct reading *reading = context;

	return daemon_settings_read(SETTINGS_FILE, reading->settings, reading->error);
}

/* They name other files, which may be on any mount. */
static int read_settings_watched(struct daemon_settings *ret, struct error *error)
{
	struct watched_work work = { read_settings, &(struct reading){ ret, error },
				     .in_daemon = true };

	return watchdog_run(&work, error) ?: work.result;
}

/* The other settings are handed to programs that take them only when they start. */
static void reload_settings(struct daemon *daemon)
{
	AUTO(daemon_settings_done) struct daemon_settings other = { 0 };
	struct error error;

	free(TAKE(daemon->settings_problem));
	if (read_settings_watched(&other, &error) < 0) {
		daemon->settings_problem = xstrdup(error.text);
		publish_health(daemon, NULL, false, "The settings stay as they were: %s",
			       error.text);
		return;
	}
	monitor_configure(daemon->monitor, &other.monitor);
	SWAP(daemon->settings.require, other.require);
	SWAP(daemon->settings.bundle, other.bundle);
}

void daemon_reload(struct daemon *daemon)
{
	reload_settings(daemon);
	require_configure(daemon);
	userdb_start(daemon);
	bundles_configure(daemon, true);
	/* Its last check may have failed by accident, and symlinks may lead elsewhere by now. */
	json_decref(TAKE(daemon->ceilings->seen));
	FOR_EACH_SANDBOX(sandbox, daemon)
		sandbox->ceiling_doubted = sandbox->ceilings.count;
	ceilings_notice_file(daemon);
	ceilings_changed(daemon);
}

void host_policy_describe(const struct daemon *daemon, json_t *reply)
{
	AUTO_FREE char *obstacle = ceilings_obstacle(daemon);
	json_t *names = json_array();
	const json_t *source;
	size_t i;

	json_array_foreach(daemon->ceilings->sources, i, source)
		if (!json_is_true(json_object_get(source, "trial")))
			json_array_append(names, json_object_get(source, "name"));
	json_object_update_new(
		reply, json_pack("{so so sI sb so so so so}", "ceilings", names, "require",
				 require_describe(daemon), "policy_serial",
				 (json_int_t)daemon->policy_serial, "trial",
				 bundle_trial(daemon->bundles->bundle) != NULL, "ceiling_problem",
				 json_from_bytes(daemon->ceilings->problem), "bundle_problem",
				 json_from_bytes(daemon->bundles->problem), "settings_problem",
				 json_from_bytes(daemon->settings_problem), "start_problem",
				 json_from_bytes(obstacle)));
}

int handle_reload(struct call *call)
{
	struct daemon *daemon = call->daemon;
	struct connection *connection = call->connection;

	if (!connection->was_deferred && connection->uid == 0)
		daemon_reload(daemon);
	else if (!connection->was_deferred)
		ceilings_notice_file(daemon);
	if (ceilings_are_changing(daemon) || (connection->uid == 0 && daemon->bundles->job))
		return -EINPROGRESS;
	host_policy_describe(daemon, call->reply);
	return 0;
}

int host_policy_prepare(struct daemon *daemon, struct error *error)
{
	const int result = jobs_prepare(daemon, error) ?: bundles_prepare(daemon, error);

	if (result == 0)
		require_prepare(daemon);
	return result;
}

int host_policy_start(struct daemon *daemon, struct error *error)
{
	const int result = ceilings_start(daemon, error);

	if (result == 0)
		bundles_configure(daemon, false);
	return result;
}
