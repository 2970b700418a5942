/*
 * What a sandbox leaves behind. Hooks run before a change, which may yet fail, so the paths that
 * they report are only ever added to. At the end cgfence-left looks which of them exist.
 */
#pragma once

#include "base/strmap.h"
#include "cgfence/denial.h"
#include "cgfenced/core/daemon.h"

typedef void left_checked(struct sandbox *sandbox, const char *how);

struct left {
	struct strlist paths;
	struct strmap known;
	size_t bytes;
	json_t *answer; /* of cgfence-left */
	struct job *check;
	sd_event_source *timeout;
	left_checked *then;
	const char *how;
};

/* Takes a record with CAUSE_REPORTED. The sandboxes above answer for it too. */
void left_take_record(struct sandbox *sandbox, const struct denial *record, size_t size);
/* Reads what an earlier daemon had been told. */
void left_recall(struct sandbox *sandbox);
/* Calls `then` at once if there is nothing to look at. Does nothing while a check is under way. */
void left_check(struct sandbox *sandbox, left_checked *then, const char *how);
/* For the `stop` event, with or without a check before it. Returns whether it lists any. */
bool left_add_to_event(const struct sandbox *sandbox, json_t *event);
void left_done(struct left *left);
