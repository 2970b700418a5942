/* A sandbox, as the daemon knows it. */
#pragma once

#include "cgfenced/core/daemon.h"
#include "cgfenced/core/grants.h"
#include "cgfenced/enforce/left.h"
#include "eventlog/log_quota.h"
#include "rules/ceiling.h"
#include "rules/digest.h"

#define SANDBOX_ID_DIGITS 12
#define SANDBOX_CGROUP_PREFIX "cgfence-"

struct sandbox {
	struct daemon *daemon;
	uint32_t handle;
	char id[SANDBOX_ID_DIGITS + 1];
	char *name, *purpose;
	uid_t owner;
	uid_t quota_uid; /* whose quota it counts against */
	bool attached;
	char started[TIME_TEXT_BYTES];
	struct strlist command;
	pid_t leader; /* the command's process; 0 if attached */

	struct sandbox *parent; /* the one that it is nested in, which outlives it */
	uint32_t parent_handle;
	struct strlist children;    /* the ids of its latest, which may have ended */
	uint64_t expires;           /* CLOCK_BOOTTIME in nanoseconds, or NEVER */
	uint64_t busy_until;        /* limits how fast its requests and children fill the log */
	struct log_quota log_quota; /* only the outermost has one, for all within it */
	bool told_of_log_quota;
	uint64_t losses_logged; /* when its last `lost` event was */

	struct policy policy;
	struct grant_list grants;
	unsigned int grants_made;
	struct policy effective;                /* the policy with the grants, as last installed */
	char digest[DIGEST_TEXT_BYTES];         /* of that; empty until it is asked for */
	struct ceilings ceilings;               /* a nested sandbox is under those of the topmost */
	char ceiling_digest[DIGEST_TEXT_BYTES]; /* of their sources; empty for none */
	bool ceiling_doubted;                   /* they are to be resolved again all the same */
	struct limits inherited_limits;
	bool has_had_limits;
	struct policy_request source;
	struct mounts own_view; /* its mounts at the start, if they were not the host's */
	uint32_t mounter_namespace;
	size_t table_bytes, record_bytes;
	bool stale; /* its table predates a change of the host's mounts */

	struct sandbox_names *names;
	struct left left;

	char *cgroup_path;
	uint64_t cgroup_id;
	int cgroup;
	sd_event_source *population_watch, *leader_watch, *deadline_watch;
	bool ending; /* it goes as soon as it is empty */
};

#define AUTO_SANDBOX AUTO(sandbox_free)

void sandbox_make_id(char ret[static SANDBOX_ID_DIGITS + 1]);
struct sandbox *sandbox_new(struct daemon *daemon);
void sandbox_free(struct sandbox **sandbox);
/* By name or id, among those that `viewer` may see. */
int sandbox_find(const struct daemon *daemon, uid_t viewer, const char *name, struct sandbox **ret,
		 struct error *error);
struct sandbox *sandbox_by_handle(const struct daemon *daemon, uint32_t handle);
/* Whether its owner has room for it, at its present size, beside their others. */
int sandbox_check_quota(const struct sandbox *sandbox, struct error *error);
/* Lets its parent, if it has one, read its events, also for a while after its end. */
void sandbox_tell_parent(const struct sandbox *sandbox);
/* Whether `other` is the sandbox itself or nested in it. */
bool sandbox_holds(const struct sandbox *sandbox, const struct sandbox *other);
const struct sandbox *sandbox_top(const struct sandbox *sandbox);
/* The next sandbox above whose consent is needed, or NULL. One in audit mode consents to all. */
const struct sandbox *sandbox_next_layer(const struct sandbox *sandbox);
/* Audit mode would lift a parent's rules along with its own. */
int sandbox_check_mode(const struct sandbox *sandbox, struct error *error);
/* Refuses a sandbox that asks or starts children too fast. */
int sandbox_spend_turn(struct sandbox *sandbox, struct error *error);
/* publish(), for what the sandbox itself has caused. False if it was not logged. */
bool sandbox_publish(struct sandbox *sandbox, json_t *event);
enum log_quota_level sandbox_log_quota_level(const struct sandbox *sandbox);

/* The `sandbox` object of the protocol. */
json_t *sandbox_describe(struct sandbox *sandbox);
/* Gives the event the whole effective policy and its digest. */
void sandbox_add_rules(struct sandbox *sandbox, json_t *event);
json_t *sandbox_event(const struct sandbox *sandbox, const char *type, const struct timespec *when);
