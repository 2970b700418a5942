/* Runs the programs of util/errand.h without waiting for them: one at a time for each user. */
#pragma once

#include "daemon/daemon.h"

#define AS_SERVICE ((uid_t)-1)

enum errand_program {
	ERRAND_CEILING,
	ERRAND_FETCH,
	ERRAND_LEFT,
	ERRAND_PROGRAM_COUNT,
};

struct errand;

/* `answer` is borrowed. On failure it is NULL, and `result` is -ETIMEDOUT if the program hung. */
typedef void errand_end(void *context, int result, json_t *answer, const struct error *error);

int errands_prepare(struct daemon *daemon, struct error *error);
/* Takes `input` over. `end` is called once, and never before this returns. */
NEVER_NULL struct errand *errand_start(struct daemon *daemon, enum errand_program program,
				       uid_t user, json_t *input, errand_end *end, void *context);
/* Only before its `end`, which then is not called. Takes NULL too. */
void errand_cancel(struct errand **errand);
