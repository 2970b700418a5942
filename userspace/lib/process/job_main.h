/*
 * A short-lived program of cgfenced's. It reads one JSON object from standard input, and writes one
 * with `ok`, and `error` unless that is true. Its argument is the uid to run as, if any.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define CEILING_PROGRAM "cgfence-ceiling"
#define FETCH_PROGRAM "cgfence-fetch"
#define LEFT_PROGRAM "cgfence-left"

typedef int job_work(const json_t *input, json_t *answer, struct error *error);

/* Gives up root before it reads a byte. Returns the exit status. */
int job_serve(char *const *arguments, job_work *work);
