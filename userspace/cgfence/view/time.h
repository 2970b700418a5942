/* Times as people type and read them, and as events hold them. */
#pragma once

#include <time.h>

#include "base/error.h"

/* "90s", "10m", "1h30m", "7d" or "2w". */
int duration_parse(const char *text, time_t *ret_seconds);
/* A date with an optional time of day. Without "Z" or an offset it is local time. */
int moment_parse(const char *text, struct timespec *ret);
/* A duration before `now`, or a moment, in the form of an event's `time`. */
int moment_from_since(const char *text, struct timespec now, char **ret, struct error *error);
/* An event's time in the local zone, to the second. The caller frees it. */
NEVER_NULL char *moment_for_people(const char *text);
/* "42s", "7m", "3h" or "12d". The caller frees it. */
NEVER_NULL char *moment_age(const char *text, time_t now);
