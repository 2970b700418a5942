#include "cgfence/run/footer.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define MOST_FLAGS 4
#define MOST_LEFT_LINES 12

static void add_flag(struct summary *summary, const char *name, const char *value)
{
	AUTO_FREE char *word = text_for_shell(value);
	AUTO_FREE char *flag = xasprintf("--%s %s", name, word);

	if (!strlist_has(&summary->flags, flag))
		strlist_add(&summary->flags, flag);
}

void summary_add(struct summary *summary, const json_t *denial)
{
	const bool audited = text_equal(json_get_text(denial, "verdict"), "would-deny");
	const char *access = json_get_text(denial, "access");
	AUTO_FREE char *rule = json_to_bytes(json_object_get(denial, "rule"));
	AUTO_FREE char *target = json_to_bytes(json_object_get(denial, "target"));

	*(audited ? &summary->would_block : &summary->blocked) +=
		(uint64_t)json_get_integer(denial, "count");
	/* What is hidden is credentials, and opening those is not something to suggest. */
	if (audited || !access || !rule || !target || text_after(rule, "hide "))
		return;
	summary->more_flags = summary->flags.count >= MOST_FLAGS;
	if (summary->more_flags)
		return;
	/* A flag cannot beat a restriction, so that has to be dropped as well. */
	const char *restriction = text_after(rule, "deny ") ?: text_after(rule, "protect ");
	if (restriction)
		add_flag(summary, "without", restriction);
	add_flag(summary, access, target);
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
	if (summary->would_block)
		strlist_adopt(lines,
			      xasprintf("%s ended; enforcing would have made %" PRIu64
					" denial%s. For a policy that fits: cgfence learn %s",
					sandbox_name, summary->would_block,
					summary->would_block == 1 ? "" : "s", name));
	add_left_lines(summary->stop, sandbox_name, lines);
	json_decref(TAKE(summary->stop));
	strlist_done(&summary->flags);
}
