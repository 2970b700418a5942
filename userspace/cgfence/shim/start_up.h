/* The line in the shells' start-up files that puts the shims first on PATH. */
#pragma once

#include "base/strlist.h"

/*
 * Makes it the last line of each file, or takes it out. Appends the files that changed to
 * `changed`, and a sentence for each that could not be to `problems`.
 */
void start_up_set(const char *home, bool is_wanted, struct strlist *changed,
		  struct strlist *problems);
/* That line, for the user's shell. */
const char *start_up_line(void);
