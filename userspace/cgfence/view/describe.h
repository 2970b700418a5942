/* Members of the daemon's `sandbox` object as people read them. All are escaped, and the caller's.
 */
#pragma once

#include "base/json.h"

NEVER_NULL char *describe_member(const json_t *sandbox, const char *key);
NEVER_NULL char *describe_owner(const json_t *sandbox);
/* The command line as a shell would take it, or the cgroup of an attached sandbox. */
NEVER_NULL char *describe_command(const json_t *sandbox);
/* Cuts escaped text to `columns`, ending it with "...". */
void shorten(char *text, size_t columns);
