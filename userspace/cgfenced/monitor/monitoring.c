#include "cgfenced/monitor/monitoring.h"

#include "base/paths.h"
#include "cgfenced/net/names.h"

static void publish_for_monitor(void *daemon, json_t *event)
{
	publish(daemon, event);
}

static struct vital_signs examine(void *context)
{
	struct daemon *daemon = context;
	struct error ignored;
	struct vital_signs signs = { .enforcing = prove_enforcement(daemon, &ignored) == 0,
				     .gateway_up = names_are_served(daemon),
				     .policy_serial = daemon->policy_serial };

	FOR_EACH_SANDBOX(sandbox, daemon)
		++*(sandbox->effective.audit ? &signs.auditing_sandboxes
					     : &signs.enforcing_sandboxes);
	return signs;
}

int monitoring_start(struct daemon *daemon, struct error *error)
{
	const int result = event_log_open(
		&daemon->log, LOG_DIR, monitor_settings_log_size(&daemon->settings.monitor), error);

	if (result < 0)
		return result;
	daemon->monitor = monitor_new(&(struct monitor_host){ .loop = daemon->loop,
							      .log = &daemon->log,
							      .state_folder = STATE_DIR "/sinks",
							      .drops_root = true,
							      .context = daemon,
							      .publish = publish_for_monitor,
							      .examine = examine });
	monitor_configure(daemon->monitor, &daemon->settings.monitor);
	return 0;
}
