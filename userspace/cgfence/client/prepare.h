/* Resolves a policy on behalf of a sandbox's owner, who may not be the caller. */
#pragma once

#include "base/json.h"
#include "policy/resolve/resolve.h"

/*
 * `request` is the wire form. The policy is read with `author`'s rights, and noted in the owner's
 * history with the owner's. The result has `policy`, `request`, `notes` and `trust_lapsed`.
 */
int prepare_policy(const json_t *request, uid_t author, uid_t owner, json_t **ret,
		   struct error *error);
