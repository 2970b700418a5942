/* Changes to a machine that are shown first, and then made wholly or not at all. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

struct file_change {
	char *path;
	char *before, *after; /* NULL: there is no such file */
};

struct plan {
	ARRAY(struct file_change) files;
	ARRAY(struct strlist) commands; /* run once the files are written; each ends with NULL */
	struct strlist outputs;         /* what the commands may rewrite, as glob patterns */
};

/* Leaves `*ret` NULL if there is no such file. */
int plan_read_file(const char *path, char **ret, struct error *error);
/* Adds nothing if the two are the same. */
void plan_change_file(struct plan *plan, const char *path, const char *before, const char *after);
/* `words` ends with NULL. */
void plan_add_command(struct plan *plan, const char *const *words);
bool plan_is_empty(const struct plan *plan);
/* Appends the lines that show it. */
void plan_describe(const struct plan *plan, struct strlist *lines);
void plan_done(struct plan *plan);

/* What the plan's files held before it was carried out. */
struct saved_file {
	char *path;
	bool existed;
	struct buffer content;
};

struct backup {
	ARRAY(struct saved_file) files;
};

int plan_carry_out(const struct plan *plan, struct backup *backup, struct error *error);
/* Puts every file back, and adds to the error whether that worked. */
void plan_roll_back(const struct plan *plan, const struct backup *backup, struct error *error);
void backup_done(struct backup *backup);

/* Appends the paths that match, in the order of their bytes. */
void paths_matching(const char *pattern, struct strlist *ret);
/* Replaces a file, or what it links to, in one step that a power cut cannot split. */
int boot_file_replace(const char *path, const void *bytes, size_t length);
