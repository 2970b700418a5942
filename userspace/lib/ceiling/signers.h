/*
 * Who may sign the next bundle. A bundle's `keys` take the place of the machine's `bundle.keys`,
 * also for later bundles that have none, until the administrator changes the latter. So a stored
 * bundle has `signers`: those `keys`, and the list that they are `in_place_of`.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

/*
 * Checks the signature before it parses a byte, and gives the bundle its `signers`. `signers` are
 * those of the bundle in force, or NULL.
 */
int bundle_open(const char *text, const char *signature, json_t *machine_keys,
		const json_t *signers, json_t **ret, struct error *error);
