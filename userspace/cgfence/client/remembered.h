/*
 * Grants made "always": kept in the user's configuration, where no sandbox can write, and given
 * again to each later `run` with the same workspace and policies.
 */
#pragma once

#include "cgfence/client/access.h"
#include "rules/policy.h"

#define REMEMBERED_FILE "/.config/cgfence/always.json"

/* A list of objects with `access` and `target`. */
int remembered_list(const struct policy *policy, json_t **ret, struct error *error);
/* Adds the access, or with `keep` false takes it out. Runs with the owner's rights. */
int remembered_set(const struct policy *policy, const struct access *access, bool keep,
		   struct error *error);
