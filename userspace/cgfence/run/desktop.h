/* Tells a person who is not looking at the terminal that a sandbox is waiting for them. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "rules/policy.h"

struct desktop {
	pid_t sender;        /* the last notify-send, or 0 */
	int64_t quiet_until; /* a deadline */
};

/* The notification's body, with the sandbox's text inert. The caller frees it. */
NEVER_NULL char *desktop_text(const json_t *request, const struct policy *policy);
/* Never waits. Does nothing without notify-send, or soon after the last notification. */
void desktop_notify(struct desktop *desktop, const json_t *request, const struct policy *policy);
