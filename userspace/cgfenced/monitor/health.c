/* The `health` events of monitoring. */
#include <stdio.h>

#include "cgfenced/monitor/parts.h"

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
