#include "cgfence/run/footer.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "cgfence/client/access.h"

#define MOST_FLAGS 4
#define MOST_WARNINGS 2
#define MOST_LEFT_LINES 12

/* A plain flag cannot beat a restriction, and dropping the rule would open all that it names. */
static char *flag_for(const struct access *access, const json_t *denial)
{
	const bool is_restricted = !text_equal(json_get_text(denial, "rule"), "default");
	AUTO_FREE char *word = text_for_shell(access->target);

	return xasprintf("--%s%s %s", is_restricted ? "grant-" : "", access->kind, word);
}

/* Returns false if it is new and there is no room. */
static bool add_once(struct strlist *list, const char *text, size_t most)
{
	if (!strlist_has(list, text) && list->count < most)
		strlist_add(list, text);
	return strlist_has(list, text);
}

void summary_add(struct summary *summary, const json_t *denial)
{
	const bool audited = text_equal(json_get_text(denial, "verdict"), "would-deny");
	const char *risk = json_get_text(denial, "risk");
	AUTO_ACCESS struct access access = { 0 };

	*(audited ? &summary->would_block : &summary->blocked) +=
		(uint64_t)json_get_integer(denial, "count");
	if (audited || !access_offered_by(denial, &access))
		return;
	AUTO_FREE char *flag = flag_for(&access, denial);
	AUTO_FREE char *warning =
		xasprintf("  Careful: %s. If you mean it, next time: %s", risk ?: "", flag);
	if (risk)
		add_once(&summary->warnings, warning, MOST_WARNINGS);
	else
		summary->more_flags |= !add_once(&summary->flags, flag, MOST_FLAGS);
}

void summary_add_stop(struct summary *summary, json_t *stop)
{
	json_decref(summary->stop);
	summary->stop = json_incref(stop);
}

static char *printable(const json_t *entry, const char *key)
{
	AUTO_FREE char *bytes = json_to_bytes(json_object_get(entry, key));

	return text_for_terminal(bytes ?: "");
}

static void add_left_lines(const json_t *stop, const char *sandbox_name, struct strlist *lines)
{
	const json_t *left = json_object_get(stop, "left");
	const size_t listed = json_array_size(left);
	const size_t shown = MIN(listed, MOST_LEFT_LINES);
	const size_t all = listed + (size_t)json_get_integer(stop, "left_more");
	AUTO_FREE char *name = text_for_shell(sandbox_name);

	if (all)
		strlist_adopt(lines, xasprintf("%s left files that could act outside a sandbox. "
					       "Look before you use them:",
					       sandbox_name));
	for (size_t i = 0; i < shown; i++) {
		AUTO_FREE char *path = printable(json_array_get(left, i), "path");
		AUTO_FREE char *target = printable(json_array_get(left, i), "target");
		AUTO_FREE char *what = printable(json_array_get(left, i), "what");

		strlist_adopt(lines,
			      xasprintf("  %s%s%s: %s", path, *target ? " -> " : "", target, what));
	}
	if (all > shown)
		strlist_adopt(lines,
			      xasprintf("  and %zu more. See: cgfence events --json --sandbox %s",
					all - shown, name));
	if (json_is_true(json_object_get(stop, "left_incomplete")))
		strlist_adopt(lines,
			      xasprintf("Not all that %s left could be followed. Look for new "
					"repositories and links before you work there.",
					sandbox_name));
}

void summary_finish(struct summary *summary, const char *sandbox_name, struct strlist *lines)
{
	AUTO_FREE char *name = text_for_shell(sandbox_name);
	AUTO_FREE char *flags = strlist_join(&summary->flags, " ");

	if (summary->blocked)
		strlist_adopt(lines, xasprintf("%s ended with %" PRIu64
					       " denial%s. See: cgfence events --sandbox %s",
					       sandbox_name, summary->blocked,
					       summary->blocked == 1 ? "" : "s", name));
	if (*flags)
		strlist_adopt(lines, xasprintf("  Next time, if you want to allow %s: %s",
					       summary->more_flags ? "some of it" : "that", flags));
	strlist_add_all(lines, &summary->warnings);
	if (summary->would_block)
		strlist_adopt(lines,
			      xasprintf("%s ended; enforcing would have made %" PRIu64
					" denial%s. For a policy that fits: cgfence learn %s",
					sandbox_name, summary->would_block,
					summary->would_block == 1 ? "" : "s", name));
	add_left_lines(summary->stop, sandbox_name, lines);
	json_decref(TAKE(summary->stop));
	strlist_done(&summary->flags);
	strlist_done(&summary->warnings);
}
