/* One request of a sandbox's to the engine. Each is served by a process of its own. */
#pragma once

#include "decide/hosts.h"
#include "engine/query.h"
#include "engine/status.h"
#include "http/message.h"
#include "rules/verdicts.h"

/* Containers and networks are one sandbox's. Volumes and images last, for its project. */
#define SANDBOX_LABEL "cgfence.sandbox"
#define PROJECT_LABEL "cgfence.project"

/* In the filter's folder. It is locked for as long as the filter runs. */
#define ALIVE_FILE ".alive"

/* The cgroup of a user's own systemd. It takes the uid twice. */
#define USER_MANAGER "/user.slice/user-%u.slice/user@%u.service"

struct filter {
	char *engine_socket, *own_socket;
	const char *sandbox, *project; /* the values of those labels */
	char *folder;                  /* see CONTAINERS_FOLDER */
	bool has_authority;            /* whose certificates are in that folder */

	bool knows_engine, is_podman, is_rootless, uses_systemd;
	char api_version[sizeof("1.100")]; /* or empty */
};

struct session {
	struct filter *filter;
	int client;
	struct buffer input;
	struct http_message request;
	bool is_answered;
	struct error error;

	char *version; /* "/v1.41", or empty */
	char *path;
	char *subject; /* the name in the path, or NULL */
	struct query query;

	json_t *shown; /* the daemon's answer to `show`, once the rules below are loaded */
	struct policy policy;
	struct ceilings ceilings;
	struct host_layers layers;
};

void engine_session_done(struct session *session);
/* Takes `request` over. `fd` goes with it, unless it is negative. `ret` may be NULL. */
int daemon_ask(json_t *request, int fd, json_t **ret, struct error *error);
/* Those in force now, grants included. */
int session_load_rules(struct session *session);
/* Makes an event of the session's error. */
void session_report_refusal(const struct session *session);
/* The name of the cgroup beneath which containers, or the steps of builds, are made. */
NEVER_NULL char *filter_cgroup(const struct filter *filter, bool for_builds);
/* The same, as the engine wants to be told. */
NEVER_NULL char *filter_cgroup_parent(const struct filter *filter, bool for_builds);

static inline struct rule_stack session_rules(const struct session *session)
{
	return (struct rule_stack){ &session->policy, &session->ceilings };
}
