/* All that the broker knows about its sandbox. */
#pragma once

#include "cgfence/broker/entry.h"
#include "cgfence/broker/repositories.h"
#include "checked/protocol.h"
#include "checked/sandbox_rules.h"

/* A file or folder that is followed wherever the sandbox moves it. */
struct followed {
	int fd; /* O_PATH, which also keeps the inode's number from being used again */
	dev_t device;
	ino_t inode;
};

struct followed_list {
	struct followed *items;
	size_t count, capacity;
};

/* A checkout whose .git the rules protect by name, remembered in case that is removed. */
struct old_checkout {
	char *top;
	char *git_dir;
	struct known_repository *repository;
};

/* A protected file of the user's, as it was before git first changed it. */
struct original {
	char *path, *top;
	char id[GIT_ID_BYTES];
};

struct session {
	const char *home;
	const struct strlist *starts; /* the workspace, then the --write folders */
	const char *sandbox_name;
	mode_t umask;
	struct repositories repositories;
	struct sandbox_rules rules; /* the table lacks the restrictions that a check can lift */
	ARRAY(struct old_checkout) old_checkouts;
	struct followed_list new_checkouts; /* folders that were empty when they got a .git */
	struct followed_list placed;        /* what the broker wrote in those */
	ARRAY(struct original) originals;
	struct strlist added_remotes; /* a line for the user about each */
};

/* One change, as it is judged. */
struct proposal {
	const char *path;
	int folder;
	struct entry_state before, after;
};

struct verdict {
	enum answer answer;
	int result;
	char *why;
	/* If the user can approve it: the fact that this adds, and to which record. */
	char *fact;
	struct record *record;
	bool is_in_new_checkout;
};

#define AUTO_VERDICT AUTO(verdict_done)
#define PASSED ((struct verdict){ .answer = ANSWER_DONE })

PRINTF_LIKE(1, 2) struct verdict refusal(const char *format, ...);
void verdict_done(struct verdict *verdict);

/* Takes the sandbox's present rules from the daemon's reply to `show`. */
int session_set_rules(struct session *session, const json_t *shown, struct error *error);
/* Whether the rules would let this be written, but for restrictions that a check can lift. */
bool session_may_write(const struct session *session, const char *path, mode_t type);
/* These two go by the sandbox's own rules, and by none with `unless_made`. */
bool session_protects(const struct session *session, const char *path);
bool session_denies(const struct session *session, const char *path);

/* -EMFILE past the limit. */
int followed_add(struct followed_list *list, int folder, const char *name);
bool followed_has(const struct followed_list *list, dev_t device, ino_t inode);
/* Where it is now, or NULL once it is removed. The caller frees it. */
char *followed_path(const struct followed *followed);
void session_done(struct session *session);
