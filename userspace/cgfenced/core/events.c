#include "cgfenced/core/events.h"

#include <stdio.h>

#include "base/text.h"

#define MERGE_FOR_US 1000000

json_t *sandbox_event(const struct sandbox *sandbox, const char *type, const struct timespec *when)
{
	if (!sandbox || sandbox == sandbox->daemon->outside)
		return event_create(type, NULL, when);
	/* A container's denials are its parent's. */
	const bool is_passed_up =
		sandbox->attached && sandbox->parent && text_equal(type, "denial");
	const struct sandbox *subject = is_passed_up ? sandbox->parent : sandbox;
	json_t *event =
		event_create(type,
			     &(struct event_subject){ subject->name, subject->id,
						      policy_of(subject)->name, subject->owner },
			     when);

	if (sandbox_is_container(sandbox))
		json_object_set_new(event, "container", json_from_bytes(sandbox->purpose));
	return event;
}

void flush_soon(struct daemon *daemon)
{
	if (!daemon->flush || timer_is_set(daemon->flush))
		return;
	sd_event_source_set_time_relative(daemon->flush, MERGE_FOR_US);
	sd_event_source_set_enabled(daemon->flush, SD_EVENT_ONESHOT);
}

bool publish(struct daemon *daemon, json_t *event)
{
	json_auto_t *owned = event;
	AUTO_FREE char *line = event_log_append(&daemon->log, owned);

	if (daemon->log.failure)
		flush_soon(daemon);
	if (line)
		monitor_notice(daemon->monitor);
	if (line && daemon->subscriber)
		daemon->subscriber(daemon, owned, line);
	return line;
}

void publish_health(struct daemon *daemon, const struct sandbox *sandbox, bool healthy,
		    const char *format, ...)
{
	json_t *event = sandbox_event(sandbox, "health", NULL);
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	json_object_set_new(event, "healthy", json_boolean(healthy));
	event_say(event, "%s", message);
	fprintf(stderr, "cgfenced: %s\n", json_get_text(event, "message"));
	publish(daemon, event);
}

enum log_quota_level sandbox_log_quota_level(const struct sandbox *sandbox)
{
	return log_quota_level(&sandbox_outermost(sandbox)->log_quota,
			       sandbox->daemon->log.max_size, boot_time_now());
}

bool sandbox_publish(struct sandbox *sandbox, json_t *event)
{
	struct daemon *daemon = sandbox->daemon;
	const uint64_t now = boot_time_now(), before = daemon->log.bytes_appended;
	json_auto_t *owned = event;

	sandbox = sandbox_outermost(sandbox);
	if (!log_quota_admits(&sandbox->log_quota, daemon->log.max_size, now, owned) ||
	    !publish(daemon, TAKE(owned)))
		return false;
	log_quota_charge(&sandbox->log_quota, daemon->log.max_size, now,
			 daemon->log.bytes_appended - before);
	if (!sandbox->told_of_log_quota && sandbox_log_quota_level(sandbox) != LOG_QUOTA_OPEN) {
		sandbox->told_of_log_quota = true;
		publish_health(daemon, sandbox, false,
			       "%s%s has filled its share of the event log. Most of its "
			       "further denials are only counted.",
			       sandbox->name ? "Sandbox " : "`require`", sandbox->name ?: "");
	}
	return true;
}
