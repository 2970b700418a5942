/*
 * Runs the user's git with none of their environment, and with no configuration but that of a
 * scratch repository, since any key may come to name a program.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "cgfence/copy/store.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct git {
	const char *git_dir;
	/* For git_dir's index and refs: the scratch repository that stands in for its settings. */
	const char *common_dir;
	const char *work_tree;
	const char *const *variables; /* NAME=VALUE, or NULL */
	/*
	 * Above 0 for a change to the real repository. Git then syncs it, outlives a killed cgfence
	 * so as to leave no lock file, and holds this descriptor open.
	 */
	int outlives_with;
};

struct git_process {
	const char *command;
	pid_t pid;
	int errors;
};

/* A negative `input` or `output` is /dev/null. */
int git_start(const struct git *git, const char *const *words, int input, int output,
	      struct git_process *ret, struct error *error);
/* -ECANCELED if git exited with 1, which some commands use for "no". */
int git_finish(struct git_process *process, struct error *error);
/* `input` and `output` may be NULL. */
int git_run(const struct git *git, const char *const *words, const struct buffer *input,
	    struct buffer *output, struct error *error);
/* The first line of the output. The caller frees it. */
int git_ask(const struct git *git, const char *const *words, char **ret, struct error *error);
/* An unnamed file that holds `bytes`, to be read from its start. */
int git_input(const struct buffer *bytes, struct error *error);
/* Writes a pack of the revisions to the empty file `pack`, and rewinds it. */
int git_pack(const struct git *git, const struct buffer *revisions, int pack, struct error *error);
/* The next NUL-ended field of an output, or NULL. */
const char *git_field(const struct buffer *output, size_t *at);

struct git_difference {
	char mode[8], id[65]; /* on the newer side: all zeroes if it is gone */
	const char *path;
};

/* Compares two commits; `from` may be NULL. git_next_difference() reads the output. */
int git_compare(const struct git *git, const char *from, const char *to, struct buffer *output,
		struct error *error);
bool git_next_difference(const struct buffer *output, size_t *at, struct git_difference *ret);

/* Makes a bare repository. If `real` is given, it can read that one's objects. */
int git_make_scratch(const char *path, const struct repository *real, struct error *error);
/*
 * The same in `real`'s format of refs, to be the `common_dir` of a git that reads or changes them.
 * -ENOPKG if no git knows that format. Objects and the index need only the above, and any git.
 */
int git_make_stand_in(const char *path, const struct repository *real, struct error *error);
