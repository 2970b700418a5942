/* Gets a project's private state ready for a sandbox. The sandbox may have changed all of it. */
#pragma once

#include "cgfence/state/record.h"
#include "rules/verdicts.h"

/* Makes the folder. Fails if the sandbox could not use it. */
int state_make(struct rule_stack rules, struct error *error);
/* Links and seeds it. Without `lasts`, it has no record and is not seeded. */
int state_fill(struct rule_stack rules, bool lasts, struct strlist *notes, struct error *error);
/* Keeps `clean` away until this process ends. */
void state_hold(const char *state);

/* links.c: what the policy grants in a folder that has moved is found at the new place too. */
void links_update(const struct policy *policy, int state, json_t *record);
/* seed.c: takes over what the shared caches hold. */
void seed_caches(struct rule_stack rules, int state, json_t *record, struct strlist *notes);
