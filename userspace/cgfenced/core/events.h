/* Events on their way to the log, the sinks and those who follow. */
#pragma once

#include "cgfenced/core/sandbox.h"

/* `sandbox` and `when` may be NULL. */
json_t *sandbox_event(const struct sandbox *sandbox, const char *type, const struct timespec *when);
/* Takes the event over. False if the log had no room for it. */
bool publish(struct daemon *daemon, json_t *event);
/* The same for what the sandbox itself has caused, which counts against its share of the log. */
bool sandbox_publish(struct sandbox *sandbox, json_t *event);
enum log_quota_level sandbox_log_quota_level(const struct sandbox *sandbox);
/* A `health` event, also printed on standard error. `sandbox` may be NULL. */
PRINTF_LIKE(4, 5)
void publish_health(struct daemon *daemon, const struct sandbox *sandbox, bool healthy,
		    const char *format, ...);
/* Has repeats, losses and an unwritten log dealt with in a second. */
void flush_soon(struct daemon *daemon);
