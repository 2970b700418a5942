/* How an import differs from its source: one note for each reason, naming the rules it concerns. */
#pragma once

#include "base/strlist.h"
#include "base/strmap.h"

enum difference {
	WIDER,
	NARROWER,
	NOT_CARRIED_OVER,
	DIFFERENCES,
};

struct note {
	enum difference kind;
	char *why;
	struct strlist sources;
	struct strmap named;
};

struct notes {
	ARRAY(struct note) all;
};

/* `why` is one of a few texts; what varies with the input belongs in `source`. */
void notes_add(struct notes *notes, enum difference kind, const char *source, const char *why);
/* A line for each note, the wider ones first. A summary counts the rules that it has no room for.
 */
void notes_render(const struct notes *notes, bool as_summary, struct strlist *ret);
void notes_done(struct notes *notes);
