/* From a sandbox's events to a small policy under which the same job passes. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "base/strmap.h"
#include "cgfence/author/draft.h"

struct lesson {
	const char *home; /* without symlinks */
	uid_t uid;
	char *workspace, *policy;
	bool audited;
	json_int_t lost;
	struct strmap seen;
	struct strlist read, write, listed,
		made; /* the last two: shared folders, not their content */
	struct strlist hosts, lookups, sockets, ports;
	struct strlist credentials; /* paths */
	struct strlist withheld;    /* sentences */
};

#define AUTO_LESSON AUTO(lesson_done)

/* A `start` event begins afresh, so a name that was used again gives its latest run. */
void lesson_add(struct lesson *lesson, const json_t *event);
/* `warnings` gains what was not granted, and why. */
void lesson_draft(struct lesson *lesson, struct draft *draft, struct strlist *warnings);
void lesson_done(struct lesson *lesson);
