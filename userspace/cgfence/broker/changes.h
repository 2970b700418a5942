/* Makes the changes that have passed, for one git command, and takes them back. */
#pragma once

#include "cgfence/broker/session.h"

struct made_change {
	char *path;
	struct entry_state before;
	struct entry_state after; /* with the inode that it got */
	bool is_followed;
};

struct held_lock {
	char *path;
	int folder;
};

struct changes {
	ARRAY(struct made_change) made;
	size_t bytes;
	ARRAY(struct held_lock) locks;
};

/* Takes over the proposal's states. With `is_followed`, the file is listed at the end. */
int changes_make(struct changes *changes, struct session *session, struct proposal *proposal,
		 bool is_followed);
/* The last one, which must have been to `path`. */
int changes_undo(struct changes *changes, struct session *session, const char *path);
/* Makes a config's lock file, as git would. A change to the config gives it up. */
int changes_lock(struct changes *changes, const char *path);
void changes_unlock(struct changes *changes, const char *path);
void changes_done(struct changes *changes);
