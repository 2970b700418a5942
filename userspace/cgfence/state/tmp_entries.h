/*
 * An entry of /tmp belongs to the sandbox that made it. The project's next sandbox gets it too, if
 * nothing in it has changed meanwhile, by making it anew.
 */
#pragma once

#include "base/json.h"
#include "rules/policy.h"

/* Notes the entries among the `inodes` of the sandbox's `stop` event. */
void tmp_entries_remember(const struct policy *policy, const json_t *stop);
/* Moves the noted entries into ${tmp}. */
void tmp_entries_hand_over(const struct policy *policy);
/* In the sandbox: moves them back, which makes them its own. */
void tmp_entries_take_over(const char *tmp);
/* Removes those that a record notes. Returns their size. */
uint64_t tmp_entries_remove(const json_t *record);
