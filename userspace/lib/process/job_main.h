/*
 * A helper that does one job. It reads a JSON object from standard input, and writes one on a line,
 * with `ok`, and `error` and `errno` unless that is true. Any bytes follow the line.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/json.h"
#include "process/kinds.h"

struct job_output {
	json_t *answer;
	struct buffer bytes;
};

typedef int job_work(const json_t *input, struct job_output *output, struct error *error);

/* All of main(). Returns the exit status. */
int job_serve(enum helper_kind kind, char *const *arguments, job_work *work);
