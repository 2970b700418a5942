/* Stands in for a confined command until it ends, then clears up after it. */
#pragma once

#include "base/json.h"
#include "cgfence/broker/broker.h"
#include "cgfence/run/child.h"

struct supervision {
	struct child *child;
	struct broker *broker;
	const struct policy *policy;
	const char *socket_path;
	const char *sandbox_id;
	const char *sandbox_name;
	json_int_t seq; /* the last before the sandbox's own events */
	int kill_fd;    /* its cgroup.kill */
	const char *scratch;
	int64_t expiry;     /* the deadline of --ttl */
	const char *footer; /* the last line, or NULL */
	bool quiet, nested, state_lasts;
};

/* Releases the child. Returns the status to exit with, or negative if it was not released. */
int supervise(const struct supervision *supervision, struct error *error);
