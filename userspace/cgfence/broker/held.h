/* Changes to protected files that wait for the user, kept where no sandbox can write. */
#pragma once

#include "base/json.h"
#include "cgfence/broker/session.h"

#define HELD_ID_BYTES 9

/* `verdict` has the fact that approving it would add. The same change gets the same id. */
int held_add(const struct session *session, const struct proposal *proposal,
	     const struct verdict *verdict, char ret_id[static HELD_ID_BYTES], struct error *error);
/* The ids, oldest first. */
void held_list(const char *home, struct strlist *ret);
/* Its `path`, `sandbox`, `old_mode` and `new_mode`, or NULL if there is no such change. */
json_t *held_read(const char *home, const char *id);
/* Appends the hunks of a unified diff. */
int held_diff(const char *home, const char *id, struct buffer *into, struct error *error);
int held_approve(const char *home, const char *id, struct error *error);
void held_remove(const char *home, const char *id);
