#include "run/summary.h"

#include <inttypes.h>
#include <string.h>

#include "util/text.h"

#define MOST_FLAGS 4

/* A flag cannot beat a restriction, so that has to be dropped as well. */
static char *flag_for(const json_t *denial)
{
	const char *access = json_get_text(denial, "access");
	AUTO_FREE char *rule = json_to_bytes(json_object_get(denial, "rule"));
	AUTO_FREE char *target = json_to_bytes(json_object_get(denial, "target"));

	if (!access || !rule || !target)
		return NULL;
	const char *restriction =
		text_after(rule, "deny ") ?: text_after(rule, "hide ") ?: text_after(rule, "protect ");
	AUTO_FREE char *word = text_for_shell(target);
	AUTO_FREE char *dropped = text_for_shell(restriction ?: "");
	return restriction ? xasprintf("--without %s --%s %s", dropped, access, word)
			   : xasprintf("--%s %s", access, word);
}

void summary_add(struct summary *summary, const json_t *denial)
{
	const bool audited = text_equal(json_get_text(denial, "verdict"), "would-deny");
	AUTO_FREE char *flag = audited ? NULL : flag_for(denial);

	*(audited ? &summary->would_block : &summary->blocked) +=
		(uint64_t)json_get_integer(denial, "count");
	if (!flag || strlist_has(&summary->flags, flag))
		return;
	if (summary->flags.count < MOST_FLAGS)
		strlist_add(&summary->flags, flag);
	else
		summary->more_flags = true;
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
		strlist_adopt(lines,
			      xasprintf("  Next time, if you want to allow %s: %s",
					summary->more_flags ? "the first few" : "that", flags));
	if (summary->would_block)
		strlist_adopt(lines,
			      xasprintf("%s ended; enforcing would have made %" PRIu64
					" denial%s. For a policy that fits: cgfence learn %s",
					sandbox_name, summary->would_block,
					summary->would_block == 1 ? "" : "s", name));
	strlist_done(&summary->flags);
}
