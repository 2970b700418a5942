/* What a refused process was trying to do, in words. */
#pragma once

#include "eventlog/denial_record.h"

struct act {
	char *target; /* the event's `target`, as raw bytes */
	char *doing;  /* "reading ~/.ssh/config", safe on a terminal */
};

#define AUTO_ACT AUTO(act_done)

const char *op_name(enum op op);
/* `path` and `other` are the record's paths, where it has them. */
struct act act_describe(const struct denial *denial, const char *path, const char *other,
			const char *home);
/* Has an act on an address speak of the name instead. */
void act_name_host(struct act *act, const struct refusal *refusal, const char *name);
void act_done(struct act *act);
