/* Has a sandbox's programs trust its own certificate authority, beside those they trust anyway. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

/* Whether its policy, or that of a sandbox around it, has the gateway end TLS. */
bool trust_is_needed(const struct policy *policy, bool nested);
/* Points the usual variables at the files that trust_write() will make in `tmp`. */
void trust_point(const char *tmp, struct strlist *environment, struct strlist *notes);
/* `authority` is PEM, or NULL for none. `environment` is as trust_point() left it. */
int trust_write(const char *tmp, const char *authority, const struct strlist *environment,
		struct error *error);
/* All the certificates that it has written, or NULL. Only before the command runs. */
char *trust_read(const char *tmp);
