/* What cgfence remembers of a project's state. It lies beside the folder, out of a sandbox's reach.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define RECORD_ENDING ".json"

struct state_record {
	int fd; /* locked */
	json_t *json;
	json_t *as_read;
};

#define STATE_RECORD_INIT                                                                          \
	{                                                                                          \
		.fd = -1                                                                           \
	}
#define AUTO_STATE_RECORD AUTO(state_record_done)

/* A missing or damaged record counts as empty, since all in it can be found out again. */
int state_record_open(const char *state, struct state_record *ret, struct error *error);
/* Saves it if it has changed. */
void state_record_done(struct state_record *record);
/* Opens a folder beneath `root`, and makes what is missing of it. Follows no symlink. */
int state_open_folder(int root, const char *path);
