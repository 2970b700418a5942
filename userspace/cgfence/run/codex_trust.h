/* Codex goes no further than its question about trust if it cannot save the answer. */
#pragma once

#include "rules/policy.h"

/* Has an interactive Codex open a folder that its settings do not know as an untrusted one. */
void codex_settle_trust(const struct policy *policy, struct strlist *words, struct strlist *notes);
