/* The proxies that the caller's environment names. */
#pragma once

#include "base/strlist.h"
#include "rules/policy.h"

/* Appends each as HOST:PORT, without its login. */
void proxies_of_environment(struct strlist *ret);
/*
 * Whether NAME=VALUE would send programs to a proxy that the policy does not let them reach, and
 * the policy neither keeps nor sets it. Without it they go through the gateway.
 */
bool proxy_is_withheld(const struct policy *policy, const char *entry);
/* Removes each such variable, with a note. */
void proxies_withhold(const struct policy *policy, struct strlist *environment,
		      struct strlist *notes);
