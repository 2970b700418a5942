#include "cgfenced/fleet/fleet.h"

#include "base/paths.h"
#include "bundle/bundle.h"
#include "cgfenced/fleet/bundles.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/fleet/require.h"
#include "cgfenced/systemd/userdb.h"

/* The other settings are handed to programs that take them only when they start. */
static void on_settings(void *context, struct job_result *result)
{
	AUTO(daemon_settings_done) struct daemon_settings other = { 0 };
	struct daemon *daemon = context;

	daemon->fleet->settings_job = NULL;
	free(TAKE(daemon->fleet->settings_problem));
	if (result->code < 0 || settings_take(result->answer, &other, &result->error) < 0) {
		daemon->fleet->settings_problem = xstrdup(result->error.text);
		publish_health(daemon, NULL, false, "The settings stay as they were: %s",
			       result->error.text);
	} else {
		monitor_configure(daemon->monitor, &other.monitor);
		SWAP(daemon->settings.require, other.require);
		SWAP(daemon->settings.bundle, other.bundle);
	}
	require_configure(daemon);
	bundles_configure(daemon, true);
	daemon_wake(daemon);
}

void fleet_reload(struct daemon *daemon)
{
	struct job_options options = { HELPER_SETTINGS, .end = on_settings, .context = daemon };
	struct job_result unread = { 0 };

	job_cancel(&daemon->fleet->settings_job);
	unread.code = settings_question(SETTINGS_FILE, &options.input, &unread.error);
	if (options.input)
		daemon->fleet->settings_job = job_start(&options);
	else
		on_settings(daemon, &unread);
	userdb_start(daemon);
	/* Its last check may have failed by accident, and symlinks may lead elsewhere by now. */
	json_decref(TAKE(daemon->fleet->ceilings.seen));
	FOR_EACH_SANDBOX(sandbox, daemon)
		sandbox->renewal.is_due = sandbox->rules.ceilings->summaries.count;
	ceilings_notice_file(daemon);
	ceilings_changed(daemon);
}

void fleet_advance(struct daemon *daemon)
{
	if (daemon->fleet->require_mounts != daemon->mounts_version && !daemon->fleet->require_job)
		require_configure(daemon);
	ceilings_advance(daemon);
}

bool fleet_is_reloading(const struct daemon *daemon)
{
	return daemon->fleet->settings_job || daemon->fleet->require_job ||
	       daemon->fleet->bundles.job;
}

json_int_t fleet_policy_serial(const struct daemon *daemon)
{
	return json_get_integer(daemon->fleet->bundles.bundle, "serial");
}

void fleet_describe(const struct daemon *daemon, json_t *reply)
{
	const struct fleet *fleet = daemon->fleet;
	AUTO_FREE char *obstacle = ceilings_obstacle(daemon);
	json_t *names = json_array();
	const json_t *source;
	size_t i;

	json_array_foreach(fleet->ceilings.sources, i, source)
		if (!json_is_true(json_object_get(source, "trial")))
			json_array_append(names, json_object_get(source, "name"));
	json_object_update_new(
		reply,
		json_pack("{so so sI sb so so so so}", "ceilings", names, "require",
			  require_describe(daemon), "policy_serial", fleet_policy_serial(daemon),
			  "trial", bundle_trial(fleet->bundles.bundle) != NULL, "ceiling_problem",
			  json_from_bytes(fleet->ceilings.problem), "bundle_problem",
			  json_from_bytes(fleet->bundles.problem), "settings_problem",
			  json_from_bytes(fleet->settings_problem), "start_problem",
			  json_from_bytes(obstacle)));
}

void fleet_prepare(struct daemon *daemon)
{
	bundles_prepare(daemon);
	require_prepare(daemon);
}

void fleet_start(struct daemon *daemon)
{
	ceilings_start(daemon);
	bundles_configure(daemon, false);
	userdb_start(daemon);
}
