/*
 * What a sandbox leaves behind. Hooks run before a change, which may yet fail, so the paths that
 * they report are only ever added to. At the end cgfence-left looks which of them exist.
 */
#pragma once

#include "cgfence/denial.h"
#include "cgfenced/core/sandbox.h"

/* Takes a record with CAUSE_REPORTED. The sandboxes above answer for it too. */
void left_take_record(struct sandbox *sandbox, const struct denial *record);
/* Reads what an earlier daemon had been told. */
void left_recall(struct sandbox *sandbox);
/* Sets `left_check` while it is under way, and wakes the daemon afterwards. */
void left_check(struct sandbox *sandbox);
/* For the `stop` event, with or without a check before it. Returns whether it lists any. */
bool left_add_to_event(const struct sandbox *sandbox, json_t *event);
void left_done(struct sandbox *sandbox);
