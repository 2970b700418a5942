/* From the single paths that a job touched to a few rules that will also hold next time. */
#pragma once

#include "base/strlist.h"

struct surroundings {
	const char *home, *workspace;
};

/* Whether the folder holds unrelated things, and so is never granted as a whole. */
bool folder_is_shared(const struct surroundings *surroundings, const char *folder);
/* Whether it looks like one that a program makes up anew each time. */
bool name_is_volatile(const char *name);
/* The path with what changes from run to run as a wildcard, or cut off. See generalize_paths(). */
NEVER_NULL char *generalize_volatile(const struct surroundings *surroundings, const char *path);
/* The folder that a created or removed file is in, unless that is shared. */
NEVER_NULL char *generalize_to_folder(const struct surroundings *surroundings, const char *text);
/*
 * Replaces siblings by their folder, and drops what another covers. Works on rules' text, in which
 * a byte that cannot be written stands as a ?. The result is sorted.
 */
void generalize_paths(const struct surroundings *surroundings, struct strlist *texts);
NEVER_NULL char *literal_as_text(const char *path);
bool text_covers_path(const char *text, const char *path);
