/* A sandbox, as the daemon knows it. */
#pragma once

#include "daemon/daemon.h"
#include "policy/wire.h"

#define SANDBOX_ID_DIGITS 12
#define SANDBOX_CGROUP_PREFIX "cgfence-"

struct sandbox {
	struct daemon *daemon;
	uint32_t handle;
	char id[SANDBOX_ID_DIGITS + 1];
	char *name, *purpose;
	uid_t owner;
	uid_t payer; /* whose quota it counts against */
	bool attached;
	char started[TIME_TEXT_BYTES];
	struct strlist command;
	pid_t leader; /* the command's process; 0 if attached */

	struct policy policy;
	struct policy_request source;
	struct mounts own_view; /* its mounts at the start, if they were not the host's */
	uint32_t mounter_namespace;
	size_t table_bytes, record_bytes;
	bool stale; /* its table predates a change of the host's mounts */

	char *cgroup_path;
	uint64_t cgroup_id;
	int cgroup;
	sd_event_source *population_watch, *leader_watch;
	bool ending; /* it goes as soon as it is empty */
};

#define AUTO_SANDBOX AUTO(sandbox_free)

struct sandbox *sandbox_new(struct daemon *daemon);
void sandbox_free(struct sandbox **sandbox);
/* By name or id, among those that `viewer` may see. */
int sandbox_find(const struct daemon *daemon, uid_t viewer, const char *name, struct sandbox **ret,
		 struct error *error);
struct sandbox *sandbox_by_handle(const struct daemon *daemon, uint32_t handle);
/* Whether its owner has room for it, at its present size, beside their others. */
int sandbox_check_quota(const struct sandbox *sandbox, struct error *error);
/* The `sandbox` object of the protocol. */
json_t *sandbox_describe(const struct sandbox *sandbox);
json_t *sandbox_event(const struct sandbox *sandbox, const char *type, const struct timespec *when);
