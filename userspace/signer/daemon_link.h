/* The signer's rules, and its events. Both come from cgfenced, so without it nothing is signed. */
#pragma once

#include <sys/types.h>

#include "decide/signing.h"
#include "rules/ceiling.h"

/* For one client. */
struct daemon_link {
	const json_t *plan; /* see main.c */
	pid_t pid;
	char *comm;
	struct policy policy;
	struct ceilings ceilings;
	struct host_layers layers;
};

void daemon_link_open(struct daemon_link *link, const json_t *plan, pid_t client);
void daemon_link_done(struct daemon_link *link);
/* Such a signer runs in the parent sandbox, and passes on to that one's signer what it allows. */
bool daemon_link_is_nested(const struct daemon_link *link);
/* For each request, since reloads and the ceiling change them. */
bool rules_refresh(struct daemon_link *link);

/* Whether the layers let it go ahead. Reports what they refuse, or would. */
bool rules_permit(const struct daemon_link *link, const struct key_request *request);
void report_key_refusal(const struct daemon_link *link, const struct key_request *request,
			enum key_fault fault, bool audited);
/* Comes before the signature is handed over, which it must not be if this fails. */
bool report_key_use(const struct daemon_link *link, const struct key_request *request,
		    const char *key);
