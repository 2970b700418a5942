/* What every helper does before it reads a byte. */
#pragma once

#include "base/error.h"
#include "process/kinds.h"
#include "process/message.h"

/*
 * Gives up root and loads the kind's seccomp filter, or exits. `arguments` are those of main(), and
 * may name a uid to run as. This comes after the exec, because an exec would let that user trace
 * it.
 */
void helper_enter(enum helper_kind kind, char *const *arguments);
/* Its second half. */
int helper_confine(enum helper_kind kind, const char *uid, struct error *error);
