/* The signer's rules and events. Both need cgfenced, so without it nothing is signed. */
#pragma once

#include <sys/types.h>

#include "decide/signing.h"
#include "rules/ceiling.h"

/* For one client. */
struct consent {
	const json_t *plan; /* see main.c */
	pid_t pid;
	char *comm;
	struct policy policy;
	struct ceilings ceilings;
	struct host_layers layers;
};

void consent_open(struct consent *consent, const json_t *plan, pid_t client);
void consent_done(struct consent *consent);
/* Such a signer runs in the parent sandbox, and passes on to that one's signer what it allows. */
bool consent_is_nested(const struct consent *consent);
/* For each request, since reloads and the ceiling change them. */
bool consent_refresh(struct consent *consent);

/* Whether the layers let it go ahead. Reports what they refuse, or would. */
bool consent_permits(const struct consent *consent, const struct key_request *request);
void report_key_refusal(const struct consent *consent, const struct key_request *request,
			enum key_fault fault, bool audited);
/* Comes before the signature is handed over, which it must not be if this fails. */
bool report_key_use(const struct consent *consent, const struct key_request *request,
		    const char *key);
