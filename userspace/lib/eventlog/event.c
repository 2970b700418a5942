#include "eventlog/event.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/boot_time.h"
#include "base/text.h"

void time_format(const struct timespec *when, char ret[static TIME_TEXT_BYTES])
{
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	when = when ?: &now;
	const size_t length = strftime(ret, TIME_TEXT_BYTES, "%Y-%m-%dT%H:%M:%S",
				       gmtime_r(&when->tv_sec, &parts));
	snprintf(ret + length, TIME_TEXT_BYTES - length, ".%06uZ",
		 (unsigned int)(when->tv_nsec / 1000) % 1000000);
}

json_t *deadline_to_json(uint64_t deadline)
{
	const struct timespec when = wall_time_of(deadline);
	char time[TIME_TEXT_BYTES];

	time_format(&when, time);
	return deadline == NEVER ? json_null() : json_string(time);
}

json_t *event_create(const char *type, const struct event_subject *subject,
		     const struct timespec *when)
{
	char time[TIME_TEXT_BYTES], host[HOST_NAME_MAX + 1] = { 0 };

	time_format(when, time);
	gethostname(host, sizeof(host) - 1);
	json_t *event = json_pack("{s:i,s:i,s:s,s:s,s:o}", "v", EVENT_FORMAT, "seq", 0, "time",
				  time, "type", type, "host", json_from_bytes(host));
	if (subject)
		json_object_update_new(event,
				       json_pack("{s:o,s:s,s:I,s:o}", "sandbox",
						 json_from_bytes(subject->name), "sandbox_id",
						 subject->id, "owner", (json_int_t)subject->owner,
						 "policy", json_from_bytes(subject->policy)));
	return event;
}

void event_say(json_t *event, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *safe = text_for_terminal(message);
	json_object_set_new(event, "message", json_string(safe));
}

bool event_matches(const json_t *event, const struct event_filter *filter)
{
	const json_t *owner = json_object_get(event, "owner");
	const char *time = json_get_text(event, "time");

	if (!time || json_get_integer(event, "seq") <= filter->after ||
	    (filter->since && strcmp(time, filter->since) < 0))
		return false;
	if (filter->viewer != 0 && owner && json_integer_value(owner) != filter->viewer)
		return false;
	return !filter->sandbox ||
	       (!filter->by_id && text_equal(filter->sandbox, json_get_text(event, "sandbox"))) ||
	       text_equal(filter->sandbox, json_get_text(event, "sandbox_id"));
}

void event_filter_done(struct event_filter *filter)
{
	free(filter->sandbox);
	free(filter->since);
}
