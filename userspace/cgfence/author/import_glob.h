/* From other tools' globs to the paths of a policy, where only *, ? and whole ** are wildcards. */
#pragma once

#include "base/strlist.h"

enum glob_syntax {
	GLOB_NONE,      /* every character stands for itself */
	GLOB_SRT,       /* two stars span folders anywhere; no escapes, and no negated classes */
	GLOB_GITIGNORE, /* two stars span folders only as a whole name */
	GLOB_CODEX,     /* the same, with {a,b} */
};

struct translation {
	struct strlist texts; /* together they match at least what the glob does */
	bool is_broader;      /* and they match more */
	bool is_wild;         /* the glob is more than a path and all beneath it */
	bool wants_folder;    /* it is wild, and its end would not match a plain file */
	bool matches_beneath; /* it is wild, and by itself matches all beneath each match */
};

#define AUTO_TRANSLATION AUTO(translation_done)

/* Each text is `start` and then a spelling of `glob`. */
void glob_translate(const char *start, const char *glob, enum glob_syntax syntax,
		    struct translation *ret);
/* Appends one glob for each choice of {a,b}. False if there are too many. */
bool glob_expand_braces(const char *glob, struct strlist *ret);
void translation_done(struct translation *translation);
