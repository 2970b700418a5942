#include "run/summary.h"

#include <inttypes.h>
#include <string.h>

#include "util/text.h"

#define MOST_FLAGS 4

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
	strlist_done(&summary->flags);
}
