/* A sandbox, as the daemon knows it. */
#pragma once

#include "cgfenced/core/rule_set.h"
#include "cgfenced/core/user.h"
#include "eventlog/log_quota.h"

#define SANDBOX_ID_DIGITS 12
#define SANDBOX_CGROUP_PREFIX "cgfence-"

/* dns/ and gateway/ */
struct sandbox_dns {
	struct policy rules; /* the host rules of its policy and grants */
	json_t *secrets;     /* `seed` and `secrets`, or NULL */
	int listeners[LISTENER_COUNT];
	sd_event_source *first_use[LISTENER_COUNT];
	int lease_file;
	struct leases *leases; /* NULL while no rule can give it an address */
};

/* A refusal of the gateway's, and how often it has recurred. */
struct repeat {
	json_t *report;
	uint32_t count;
};

/* report/ */
struct sandbox_reports {
	uint64_t explained_by; /* the start of the explainer that has its present rules */
	size_t pending;        /* denials that are being worded */
	uint64_t losses_logged;
	ARRAY(struct repeat) repeats;

	struct strlist left_paths;
	json_t *known_paths; /* the same, as keys */
	struct job *left_check;
	sd_event_source *left_timeout;
	json_t *left; /* the answer of cgfence-left */
};

/* enforce/update.c */
struct sandbox_updates {
	STAILQ_HEAD(, change) changes;
	struct job *compile;     /* for the first change, or else of the rules as they are */
	uint64_t version;        /* rises with each change */
	uint64_t mounts_version; /* for which its table was compiled */
	uint64_t compiling_for;  /* the same, of `compile` */
	bool must_follow;        /* its table predates a change above it */
	sd_event_source *deadline, *follow_timeout;
};

/* fleet/ceiling_sandboxes.c */
struct sandbox_renewal {
	bool is_due; /* although the sources are the same */
	bool is_under_way;
	struct job *job;
	char digest[DIGEST_TEXT_BYTES]; /* of the sources that are being resolved */
};

struct sandbox {
	struct daemon *daemon;
	uint32_t handle;
	char id[SANDBOX_ID_DIGITS + 1];
	char *name, *purpose;
	uid_t owner;
	struct user *user; /* whose quotas it counts against */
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

	struct rule_set rules;
	unsigned int grants_made;
	json_t *spec; /* from which its policy was resolved */
	struct limits inherited_limits;
	bool has_had_limits;
	struct mounts own_view; /* its mounts at the start, if they were not the host's */
	uint32_t mounter_namespace;
	size_t table_bytes, record_bytes, repeat_bytes, left_bytes;
	json_t *problems; /* see problem_set() */

	struct sandbox_dns dns;
	struct sandbox_reports reports;
	struct sandbox_updates updates;
	struct sandbox_renewal renewal;

	char *cgroup_path;
	uint64_t cgroup_id;
	int cgroup;
	sd_event_source *population_watch, *leader_watch;
	bool was_killed;       /* and has not been looked at since */
	bool is_empty;         /* at the last look */
	bool ending;           /* it goes as soon as it is empty */
	const char *how_ended; /* the verb of its `stop` event, once only that is left to do */
};

#define AUTO_SANDBOX AUTO(sandbox_free)

NEVER_NULL struct sandbox *sandbox_new(struct daemon *daemon);
void sandbox_free(struct sandbox **sandbox);
/* By name or id, among those that `viewer` may see. */
int sandbox_find(const struct daemon *daemon, uid_t viewer, const char *name, struct sandbox **ret,
		 struct error *error);
struct sandbox *sandbox_by_handle(const struct daemon *daemon, uint32_t handle);
/* Lets its parent, if it has one, read its events, also for a while after its end. */
void sandbox_tell_parent(const struct sandbox *sandbox);
/* Whether `other` is the sandbox itself or nested in it. */
bool sandbox_holds(const struct sandbox *sandbox, const struct sandbox *other);
NEVER_NULL struct sandbox *sandbox_outermost(const struct sandbox *sandbox);
/* The next sandbox above whose consent is needed, or NULL. One in audit mode consents to all. */
const struct sandbox *sandbox_next_layer(const struct sandbox *sandbox);
/* Audit mode would lift a parent's rules along with its own. */
int sandbox_check_mode(const struct sandbox *sandbox, struct error *error);
/* Kills its processes. With `then_end` it ends once it is seen to be empty. */
void sandbox_kill(struct sandbox *sandbox, bool then_end);
/* The `sandbox` object of the protocol. */
json_t *sandbox_describe(const struct sandbox *sandbox);

static inline bool sandbox_is_visible(const struct sandbox *sandbox, uid_t viewer)
{
	return viewer == 0 || viewer == sandbox->owner;
}

static inline bool sandbox_is_container(const struct sandbox *sandbox)
{
	return sandbox->attached && sandbox->parent_handle;
}

static inline const struct policy *policy_of(const struct sandbox *sandbox)
{
	return &sandbox->rules.policy->summary;
}

static inline const char *effective_text_of(const struct sandbox *sandbox)
{
	return sandbox->rules.effective ?: sandbox->rules.policy->text;
}

static inline const struct stored_ceilings *ceilings_of(const struct sandbox *sandbox)
{
	return sandbox_outermost(sandbox)->rules.ceilings;
}

static inline struct counters *counters_of(const struct sandbox *sandbox)
{
	return kernel_counters(&sandbox->daemon->kernel, sandbox->handle);
}
