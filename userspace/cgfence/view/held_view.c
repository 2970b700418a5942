#include "cgfence/view/held_view.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/broker/held.h"
#include "cgfence/view/output.h"

static const char *kind_of(mode_t mode)
{
	return S_ISLNK(mode) ? "a symlink" : mode & S_IXUSR ? "an executable file" : "a plain file";
}

static void print_diff_line(const char *start, size_t length)
{
	AUTO_FREE char *escaped = text_escape(start, length);
	const enum style style = *start == '+'   ? STYLE_GOOD
				 : *start == '-' ? STYLE_BAD
						 : STYLE_PLAIN;
	char *rest = escaped;

	/* Tabs are kept, as they move nothing that is on the screen already. */
	for (const char *piece; (piece = strsep(&rest, "\t"));) {
		print_styled(style, "%s", piece);
		putchar(rest ? '\t' : '\n');
	}
}

int print_held(const char *home, const char *id, struct error *error)
{
	json_auto_t *change = held_read(home, id);
	AUTO_BUFFER struct buffer diff = { 0 };

	if (!change)
		return fail(error, -ESRCH, "no change %s is waiting. `cgfence approve` lists them",
			    id);
	const int result = held_diff(home, id, &diff, error);
	if (result < 0)
		return result;
	for (size_t at = 0; at < diff.length;) {
		const char *end = memchr(diff.data + at, '\n', diff.length - at);
		const size_t length = end ? (size_t)(end - diff.data) - at : diff.length - at;

		print_diff_line(diff.data + at, length);
		at += length + 1;
	}
	/* Last, so that a long diff cannot push it off the screen. */
	AUTO_FREE char *path = member_bytes(change, "path");
	AUTO_FREE char *sandbox = member_bytes(change, "sandbox");
	const mode_t before = (mode_t)json_get_integer(change, "old_mode");
	const mode_t after = (mode_t)json_get_integer(change, "new_mode");
	print_styled(STYLE_BOLD, "%s: git in %s would %s %s", id, sandbox,
		     !after   ? "remove"
		     : before ? "change"
			      : "make",
		     path);
	print_line("%s%s.", after && after != before ? ", as " : "",
		   after && after != before ? kind_of(after) : "");
	return 0;
}
