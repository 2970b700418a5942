#include "cgfenced/fleet/fleet.h"

#include "base/paths.h"
#include "cgfenced/fleet/bundles.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/fleet/require.h"
#include "cgfenced/fleet/status.h"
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
		daemon->settings.monitor.heartbeat = other.monitor.heartbeat;
		SWAP(daemon->settings.require, other.require);
		SWAP(daemon->settings.bundle, other.bundle);
	}
	require_configure(daemon);
	bundles_configure(daemon, true);
	heartbeat_send(NULL, 0, daemon);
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

void fleet_prepare(struct daemon *daemon)
{
	bundles_prepare(daemon);
	require_prepare(daemon);
}

void fleet_start(struct daemon *daemon)
{
	ceilings_start(daemon);
	bundles_configure(daemon, false);
	timer_set(&daemon->fleet->heartbeat, 0, heartbeat_send, daemon);
	userdb_start(daemon);
}
