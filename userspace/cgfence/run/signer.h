/* Starts cgfence-signer beside `run`, and leads a sandbox's programs to it. See docs/ssh.md. */
#pragma once

#include "rules/policy.h"

/* Both do nothing for a policy without `ssh` or `gpg`. */
void signer_offer(const struct policy *policy, struct strlist *environment);
/* Comes before the sandbox's first instruction. The signer ends with this process. */
void signer_start(const struct policy *policy, const char *sandbox_id, bool nested,
		  struct strlist *notes);
