/* What the commands that deal with copies share. */
#pragma once

#include "cgfence/copy/review.h"
#include "cgfence/options/options.h"

/* Whether a sandbox is working in it, as far as its `run` or the daemon can tell. */
bool copy_is_running(const struct copy *copy);
/* Opens the copy that the first word names, for the paths that follow. Returns an exit status. */
int review_from_arguments(const struct arguments *arguments, struct copy *copy,
			  struct review *review, struct error *error);
/* Adds a `size` to the user's sandboxes that work on a copy, and appends the stopped copies. */
void copies_add_to_list(const char *home, json_t *sandboxes);
/* "12 MiB". The caller frees it. */
NEVER_NULL char *size_for_people(uint64_t bytes);

/* findings.c. Each appends one sentence for each thing that the user should know. */
void findings_of_commits(const struct review *review, struct strlist *lines);
/* With `brief`, a long run of the same kind is cut short. */
void findings_of_files(const struct review *review, bool brief, struct strlist *lines);
/* Returns how many there are. Commits that cannot be brought over count too. */
size_t findings_of_conflicts(const struct review *review, struct strlist *lines);
/* Whether it deserves a line: a folder that comes or goes with its files does not. */
bool change_is_listed(const struct review *review, const struct change *change);
/* "added", "changed" or "deleted". */
const char *change_verb(const struct review *review, const struct change *change);
void findings_print_json(const struct review *review);
/* To standard error. */
void findings_remark(const struct strlist *lines);
