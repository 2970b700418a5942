/* The words for what the signer decides. */
#pragma once

#include "base/json.h"
#include "decide/hosts.h"
#include "explain/evaluator.h"

/* Adds the wording of a `denial` event. `facts` are those of key_denial_facts(), untrusted. */
int signing_denial_describe(json_t *event, const json_t *facts, bool audited,
			    const struct host_layers *layers);
/* `op` is login ([USER@]HOST[:PORT]), sign (a namespace) or gpg-sign (commit, tag or push). */
int judge_key_use(const struct policy *policy, const char *op, const char *target,
		  struct decision *ret, struct error *error);
