/* Where the user's sandboxes could write, so that links planted there are not followed. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

#define HISTORY_DIR "/.local/state/cgfence"
#define HISTORY_FILE HISTORY_DIR "/writable"

/* Paths are kept as digests: sandboxes may read the file, and it names no other project. */
struct history_entry {
	uint64_t path;     /* of the rule's literal part */
	uint64_t identity; /* of the folder that was there, which finds it again after a move */
	char *rest;        /* of the pattern, or "." for the path alone */
};

/* A link that was in a place before any sandbox could write there. */
struct known_link {
	uint64_t stamp; /* of its path and inode, which changes when it is made anew or moved */
	uint64_t content;
};

struct history {
	ARRAY(struct history_entry) entries;
	ARRAY(struct known_link) links;
	bool is_complete; /* otherwise any place may have been writable */
};

#define AUTO_HISTORY AUTO(history_done)

/* Called before a sandbox gets this policy. A home that cannot be written is no failure. */
int history_record(const struct policy *policy, struct error *error);
/* A missing file is an empty history. After any other failure every link is suspect. */
int history_load(const char *home, struct history *ret, struct error *error);
/* Whether a recorded place holds `path`. Its folders hold no symlinks. */
bool history_covers(const struct history *history, const char *path);
/* Whether an earlier sandbox could have put this link here. Its folders hold no symlinks. */
bool history_suspects(const struct history *history, const char *link);
void history_done(struct history *history);
/* Not for secrets: it only keeps names short. */
uint64_t history_digest(const void *bytes, size_t length);
/* Whether this lies where every sandbox can make entries. */
bool path_is_shared(const char *path);
