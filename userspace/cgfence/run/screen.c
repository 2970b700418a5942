#include "cgfence/run/screen.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static bool is_shell(pid_t pid)
{
	static const char *const shells[] = { "bash\n", "zsh\n", "fish\n", "sh\n",  "dash\n",
					      "ash\n",  "ksh\n", "mksh\n", "tcsh\n" };
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", pid);
	AUTO_BUFFER struct buffer name = { 0 };

	if (file_read(AT_FDCWD, path, 64, &name) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(shells); i++)
		if (text_equal(buffer_text(&name), shells[i]))
			return true;
	return false;
}

/* A script's programs share its group; an interactive shell gives each job a new one. */
static bool is_alone_in_its_group(pid_t leader)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", leader, leader);
	AUTO_BUFFER struct buffer children = { 0 };
	char *end = NULL;

	if (file_read(AT_FDCWD, path, 1 << 20, &children) < 0)
		return false;
	for (const char *at = buffer_text(&children);; at = end) {
		const pid_t child = (pid_t)strtol(at, &end, 10);

		if (end == at)
			return true;
		if (getpgid(child) == leader)
			return false;
	}
}

enum screen_state screen_state(int fd)
{
	struct termios modes;

	if (tcgetattr(fd, &modes) < 0 || (modes.c_lflag & ICANON))
		return SCREEN_PLAIN;
	const pid_t leader = tcgetpgrp(fd);
	return leader > 0 && is_shell(leader) && is_alone_in_its_group(leader) ? SCREEN_PROMPT
									       : SCREEN_TAKEN;
}

/* The rows that `line` needs at most, or 0 if the terminal cannot make room for them. */
static size_t rows_needed(int fd, const char *line)
{
	struct winsize size;

	if (text_equal(getenv("TERM") ?: "dumb", "dumb") || ioctl(fd, TIOCGWINSZ, &size) < 0 ||
	    size.ws_col == 0)
		return 0;
	/* No character has more columns than bytes. */
	const size_t rows = (strlen(line) + size.ws_col - 1) / size.ws_col;
	return rows < size.ws_row ? rows : 0;
}

/* The shell knows nothing of the line, so its prompt and cursor must end up as they were. */
static void add_above_prompt(size_t rows, const char *line, struct buffer *out)
{
	for (size_t i = 0; i < rows; i++)
		buffer_add_text(out, "\033D"); /* down a row, scrolling at the bottom */
	/* Back up, save the cursor, insert rows, write, restore the cursor, follow the prompt. */
	buffer_printf(out, "\033[%zuA\0337\033[%zuL\r%s\0338\033[%zuB", rows, rows, line, rows);
}

void screen_add_line(int fd, enum screen_state state, const char *line, struct buffer *out)
{
	const size_t rows = state == SCREEN_PROMPT ? rows_needed(fd, line) : 0;

	if (rows)
		add_above_prompt(rows, line, out);
	else
		buffer_printf(out, state == SCREEN_PLAIN ? "%s\n" : "\r\n%s\r\n", line);
}
