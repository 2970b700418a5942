/* Where ssh would go, by the user's own settings. `ssh -G` is asked. */
#pragma once

#include "rules/policy.h"

/* What ssh is told. */
struct ssh_target {
	char *user; /* or NULL */
	char *host;
	uint16_t port; /* or 0 */
};

/* One host that ssh logs in to. */
struct ssh_hop {
	char *alias; /* as ssh was told it */
	char *user, *host;
	uint16_t port;
	char *known_as;             /* HostKeyAlias, or NULL */
	struct strlist known_hosts; /* the files */
	struct strlist settings;    /* the files that all this comes from */
	char *jumps;                /* ProxyJump, or NULL */
	bool is_direct;             /* ssh itself connects to it */
};

struct ssh_hops {
	struct ssh_hop *items;
	size_t count, capacity;
};

/* False unless git would use ssh for this URL, with words that are safe to give it. */
bool ssh_target_of_url(const char *url, struct ssh_target *ret);
void ssh_target_done(struct ssh_target *target);

/* Without an answer from ssh, the target is taken as it is. */
void ssh_hop_find(const struct ssh_target *target, struct ssh_hop *ret);
void ssh_hop_done(struct ssh_hop *hop);
/* The hosts of its ProxyJump, and then the target. */
void ssh_hops_find(const struct ssh_target *target, struct ssh_hops *ret);
void ssh_hops_done(struct ssh_hops *hops);

/* Whether a sandbox could have written this file of ssh's, or one that the hop comes from. */
bool ssh_file_is_within_reach(const char *path, const struct policy *policy);
bool ssh_hop_is_within_reach(const struct ssh_hop *hop, const struct policy *policy);

/* Appends the files that ssh reads when it has no settings. */
void ssh_usual_known_hosts(const char *home, struct strlist *ret);
/* HOST or [HOST]:PORT. The caller frees it. */
NEVER_NULL char *ssh_known_name(const char *host, uint16_t port);
/* Whether the user's known hosts have an entry for it. */
bool ssh_hop_is_known(const struct ssh_hop *hop, const char *home);
