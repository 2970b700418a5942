/* What systemd's cgroup tree says about a cgroup. Paths are as in /proc/PID/cgroup. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/mounts.h"

#define UNIT_NO_LIMIT UINT64_MAX

enum unit_limit {
	UNIT_MEMORY,
	UNIT_MEMORY_HIGH,
	UNIT_SWAP,
	UNIT_TASKS,
	UNIT_CPU, /* microseconds a second */
	UNIT_LIMIT_COUNT,
};

struct unit_place {
	char *slice;         /* the innermost of the system's slices above the cgroup */
	char *unit;          /* the system's unit that holds it, or NULL */
	size_t slice_length; /* of the part of the path that names each */
	size_t unit_length;
	bool foreign; /* it was made by hand, or by another manager */
};

#define AUTO_UNIT_PLACE AUTO(unit_place_done)

struct unit_place unit_place_of(const char *path);
void unit_place_done(struct unit_place *place);
/* A login session, or a user's own manager. */
bool unit_is_users(const struct unit_place *place);
bool unit_is_delegated(const struct mounts *host, const char *path, const struct unit_place *place);

const char *unit_limit_property(enum unit_limit limit);
/* Lowers `limits` to those that are set on the cgroup. */
int unit_limits_tighten(int cgroup, void *context); /* of UNIT_LIMIT_COUNT limits */

/* These two take in all that a process would leave behind by going from `path` to its slice. */
void unit_limits_below_slice(const struct mounts *host, const char *path,
			     uint64_t ret[static UNIT_LIMIT_COUNT]);
/* Filters, such as IPAddressDeny= and DeviceAllow=, are BPF programs on the cgroups. */
int unit_filters_copy(const struct mounts *host, const char *path, int to);
