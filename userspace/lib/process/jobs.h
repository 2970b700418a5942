/*
 * Runs the helpers of process/job_main.h. Jobs of one kind, user and lane take turns, so nobody
 * waits for another user's.
 */
#pragma once

#include "process/helper.h"

/* Any other lane is that of one outermost sandbox, by its handle. */
enum lane {
	LANE_USER,
	LANE_FOLLOWING,
	LANE_NARROWING,
};

struct job_result {
	int code; /* -ETIMEDOUT if it hung */
	struct error error;
	json_t *answer;
	struct buffer bytes; /* that followed the answer */
};

#define AUTO_JOB_RESULT AUTO(job_result_done)

struct job_options {
	enum helper_kind kind;
	uid_t user; /* whose turn it takes; 0 for the machine's */
	bool as_user;
	uint32_t lane;
	int fd;        /* becomes HELPER_FIRST_FD, and stays the caller's; 0 for none */
	json_t *input; /* taken over */
	char *(*make_input)(void *context); /* in its place, when the turn has come */
	void (*end)(void *context, struct job_result *result); /* may take from it; or NULL */
	void *context;
};

struct job;

/* `end` is called once, and never before this returns. */
NEVER_NULL struct job *job_start(const struct job_options *options);
/* Only before its `end`, which then is not called. Takes NULL too. */
void job_cancel(struct job **job);
/* For while the daemon starts: runs the event loop until the job has ended. Returns its code. */
int job_run(struct job_options options, struct job_result *ret);
void job_result_done(struct job_result *result);
