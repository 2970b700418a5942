/* A change that waits for approval, as a diff. */
#pragma once

#include "base/error.h"

/* -ESRCH if no such change is waiting. */
int print_held(const char *home, const char *id, struct error *error);
