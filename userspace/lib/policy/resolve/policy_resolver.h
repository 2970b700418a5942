/* What the steps of policy_resolve() share. */
#pragma once

#include "policy/parse/expand.h"
#include "policy/parse/load.h"
#include "policy/resolve/coverage.h"
#include "policy/resolve/history.h"
#include "policy/resolve/links.h"
#include "policy/resolve/resolution.h"
#include "policy/survey/survey.h"

#define BUILT_IN ORIGIN_BUILT_IN

/* A rule as written, with everything replaced but its symlinks. */
struct draft {
	struct path_rule rule;
	enum link_use use;
	struct resolution route;   /* of the pattern's literal part */
	struct resolution command; /* that led to this path, for LINKS_PROGRAM */
	struct link_verdict verdict;
	bool file_is_folder; /* a rule for one file has a link to a folder at its name */
};

struct policy_resolver {
	const struct policy_spec *request;
	struct policy_set set;
	struct policy policy;
	struct variables variables;
	struct strlist used_environment;
	struct strlist sets[SET_COUNT];
	bool git_surveyed;
	struct committed committed;
	struct strlist starts; /* of relative restrictions: the workspace, then --write folders */
	struct resolution_cache cache;
	struct resolution workspace_resolution;
	ARRAY(struct draft) grants;
	size_t excepts;
	struct coverage writable;
	struct history history;
	bool history_loaded;
	struct strmap suspects; /* what the history says of each link */
	bool distrusts_links;   /* none is followed for what allows */
	struct strlist *notes;
	struct error *error;
};

PRINTF_LIKE(2, 3) void resolver_note(struct policy_resolver *resolver, const char *format, ...);
/* The first entry that is not dropped and has this text, or any if `text` is NULL. */
const struct entry *resolver_find_entry(const struct policy_resolver *resolver, enum list list,
					const char *text);

/* resolve_remotes.c. Returns whether a sandbox could have made the repository. */
struct remotes;
bool resolver_read_remotes(struct policy_resolver *resolver, struct remotes *ret);
/* code_host.c. After the other hosts. */
int resolve_code_host(struct policy_resolver *resolver);

/* logins.c */
int resolve_logins(struct policy_resolver *resolver);

/* resolve_paths.c: every path rule, from files, flags and cgfence itself. */
int resolve_paths(struct policy_resolver *resolver);
/* The values of a variable that the survey finds. */
const struct strlist *resolver_set(struct policy_resolver *resolver, enum path_set set);

/* state.c: ${state} and the private home. In this order. */
int resolve_state(struct policy_resolver *resolver);
int state_grant_home(struct policy_resolver *resolver);
int state_close_others(struct policy_resolver *resolver);
int resolve_cache(struct policy_resolver *resolver, const struct entry *entry);
void state_move_home(struct policy_resolver *resolver);

/* tool_finder.c: fills ${path_tools} and its kin with real paths that no other rule grants. */
void resolver_find_tools(struct policy_resolver *resolver);

/* committed.c: `unless_committed`. In this order, with the survey after the first. */
void committed_collect_patterns(struct policy_resolver *resolver);
/* Keeps the files that are safe to open, and adds the rules that keep them so. */
int committed_settle(struct policy_resolver *resolver);
void committed_add_excepts(const struct policy_resolver *resolver, struct path_rule *rule);

/* resolve_values.c: what is not a rule. */
int resolve_settings(struct policy_resolver *resolver);
int resolve_limits(struct policy_resolver *resolver);
int resolve_args(struct policy_resolver *resolver);
int resolve_quiet(struct policy_resolver *resolver, const struct entry *entry);

/* resolve_env_files.c. After the paths, and before the workspace moves to a copy. */
int resolve_env_files(struct policy_resolver *resolver);

/* resolve_network.c */
int resolve_allow(struct policy_resolver *resolver, const struct entry *entry);
int resolve_deny(struct policy_resolver *resolver, const struct entry *entry);
int resolve_secret(struct policy_resolver *resolver, const struct entry *entry);
int resolve_key_use(struct policy_resolver *resolver, const struct entry *entry);
/* resolve_signing.c: the remotes and the signer's socket. After the other lists. */
int resolve_signing(struct policy_resolver *resolver);
/* copy_mapping.c: moves the workspace to its copy, if there is one, and shuts all other copies off.
 */
int resolve_copy_mapping(struct policy_resolver *resolver);
/* Only gives the copy the rules, or just the restrictions, that its original has so far. */
int resolver_copy_rules(struct policy_resolver *resolver, bool only_restrictions);

/* allow_rules.c: allowing rules are collected first, since each can make another's links suspect.
 */
int grants_add(struct policy_resolver *resolver, struct path_rule *rule, enum link_use use);
int grants_finish(struct policy_resolver *resolver);
void grants_done(struct policy_resolver *resolver);

/* relink.c: a rule under the other names that symlinks give it. */
/* Adds the restriction as written, for each link on its way, and for its target. */
int relink_restriction(struct policy_resolver *resolver, const struct path_rule *rule);
/* Moves a grant to the target of its route. Returns false if its excepts leave nothing of it. */
bool relink_grant(struct policy_resolver *resolver, struct draft *draft);
/* Rewrites the excepts for `from` being at `to`. Returns false if one of them covers all of it. */
bool relink_excepts(const struct strlist *excepts, const char *from, const char *to,
		    struct strlist *ret);
/* Takes the rule over and adds it to the policy, within the limits. */
int resolver_emit(struct policy_resolver *resolver, struct path_rule *rule);
/* Refuses early what is bound to be too much. `rules` includes this one. */
int resolver_count(struct policy_resolver *resolver, const struct path_rule *rule, size_t rules);
