/* What the parts do when something fails: say so, and wait before the next try. */
#include <stdio.h>

#include "base/backoff.h"
#include "base/random.h"
#include "cgfenced/monitor/parts.h"

/* With the jitter, at most 1 and 64 seconds. */
#define FIRST_PAUSE_US 800000
#define LONGEST_PAUSE_US 51200000

void monitor_say(struct monitor *monitor, bool healthy, json_t *details, const char *format, ...)
{
	json_t *event = event_create("health", NULL, NULL);
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	json_object_set_new(event, "healthy", json_boolean(healthy));
	if (details)
		json_object_update_new(event, details);
	event_say(event, "%s", message);
	fprintf(stderr, "cgfenced: %s\n", json_get_text(event, "message"));
	monitor->host.publish(monitor->host.context, event);
}

uint64_t pause_after_failures(unsigned int failures)
{
	return backoff_jitter(backoff_pause(FIRST_PAUSE_US, LONGEST_PAUSE_US, failures),
			      random_number());
}
