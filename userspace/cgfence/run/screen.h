/* Whether and how a line can be written to a terminal that another program is using. */
#pragma once

#include "base/buffer.h"

enum screen_state {
	SCREEN_PLAIN,  /* not a terminal, or one that is read line by line */
	SCREEN_PROMPT, /* a shell is editing its command line */
	SCREEN_TAKEN,  /* some other program draws on it */
};

enum screen_state screen_state(int fd);
/* Appends `line`, which is safe and has no newline, with what it takes to show it in `state`. */
void screen_add_line(int fd, enum screen_state state, const char *line, struct buffer *out);
