/*
 * A bundle that has been read, as JSON: `serial`, and where it has them `ceiling` (a source),
 * `require` (a list), `policies` (texts by name), `trial` (`percent`, `ceiling`, `require`),
 * `expires` (a time as in events) and `keys`. cgfence-ceiling adds `signers`, as in
 * ceiling/signers.h. The daemon adds `digest`, of the signed file, and `on_trial`, if this machine
 * takes part.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* `name` stands for the file in errors. `warnings` gains what looks like a slip. */
int bundle_parse(const char *name, const char *text, json_t **ret, struct strlist *warnings,
		 struct error *error);
/* Whether it has the shape above, with names that are safe as those of files. */
bool bundle_is_sound(const json_t *bundle);
bool bundle_name_is_valid(const char *policy_name);

/* The trial, if this machine takes part; otherwise NULL. All of these take NULL for no bundle. */
const json_t *bundle_trial(const json_t *bundle);
bool bundle_has_expired(const json_t *bundle);
/* Appends its ceilings that count on this machine. */
void bundle_add_sources(const json_t *bundle, json_t *sources);
