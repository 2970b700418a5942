/* The programs that serve one sandbox from outside it, as the user. */
#pragma once

#include "base/json.h"

int companion_listen(const char *path);
/*
 * Starts one with `listener`, which may be a negative errno, and with `plan` on its standard input.
 * The plan gains `parent`.
 */
int companion_start(const char *name, json_t *plan, int listener);
