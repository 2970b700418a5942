/* The members that every event has. docs/events.md describes the format. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "base/json.h"

#define EVENT_FORMAT 1
#define TIME_TEXT_BYTES sizeof("2026-01-01T00:00:00.000000Z")

struct event_subject {
	const char *name, *id, *policy;
	uid_t owner;
};

/* `subject` and `when` may be NULL. The log fills in `seq`. */
json_t *event_create(const char *type, const struct event_subject *subject,
		     const struct timespec *when);
PRINTF_LIKE(2, 3) void event_say(json_t *event, const char *format, ...);
/* Such texts sort as their times do. NULL is now. */
void time_format(const struct timespec *when, char ret[static TIME_TEXT_BYTES]);

/* A moment of CLOCK_BOOTTIME as such a text, or null for NEVER. */
json_t *deadline_to_json(uint64_t deadline);

struct event_filter {
	uid_t viewer;  /* root sees everything */
	char *sandbox; /* a name or an id, or NULL */
	bool by_id;    /* a name that looks like that id does not count */
	char *since;   /* or NULL */
	json_int_t after;
};

bool event_matches(const json_t *event, const struct event_filter *filter);
void event_filter_done(struct event_filter *filter);
