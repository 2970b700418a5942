/* Runs the programs of process/job_main.h without waiting for them: one at a time for each user. */
#pragma once

#include "cgfenced/core/daemon.h"

#define AS_SERVICE ((uid_t)-1)

enum job_program {
	JOB_CEILING,
	JOB_FETCH,
	JOB_LEFT,
	JOB_PROGRAM_COUNT,
};

struct job;

/* `answer` is borrowed. On failure it is NULL, and `result` is -ETIMEDOUT if the program hung. */
typedef void job_end(void *context, int result, json_t *answer, const struct error *error);

int jobs_prepare(struct daemon *daemon, struct error *error);
/* Takes `input` over. `end` is called once, and never before this returns. */
NEVER_NULL struct job *job_start(struct daemon *daemon, enum job_program program, uid_t user,
				 json_t *input, job_end *end, void *context);
/* Only before its `end`, which then is not called. Takes NULL too. */
void job_cancel(struct job **job);
