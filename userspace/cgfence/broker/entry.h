/* Reads and replaces one entry of a folder that a sandbox controls. No symlink is followed. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/buffer.h"

/* All zeroes means that nothing is there. */
struct entry_state {
	mode_t mode;
	struct buffer content; /* of a file or a link */
	dev_t device;
	ino_t inode;
	/* Git reads a file again if it is no older than the index, which fails for a denied one. */
	bool is_backdated;
};

#define AUTO_ENTRY_STATE AUTO(entry_state_done)

/* A descriptor of the folder that holds `path`. */
int entry_folder(const char *path);
/* A missing name is no failure. -EFBIG past LIMIT_CHECKED_BYTES. */
int entry_read(int folder, const char *name, struct entry_state *ret);
/* A file gets its name only when it is whole, and nobody has it open for writing. */
int entry_make(int folder, const char *name, const struct entry_state *state);
int entry_remove(int folder, const char *name, mode_t mode);
bool entry_content_equal(const struct entry_state *a, const struct entry_state *b);
/* The type and the owner's right to execute, as git records them. */
mode_t entry_git_mode(mode_t mode);
bool folder_is_empty(int folder);
void entry_state_done(struct entry_state *state);
