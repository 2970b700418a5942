/* Which git to run with the user's full rights. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * The first in the system's folders, and then on PATH, that no sandbox could have written and that
 * can read reftable if `for_tables` is set. -ENOPKG if there is none. The caller frees it.
 */
int git_program_find(bool for_tables, char **ret, struct error *error);
/* Only the second half of that search. */
int git_program_on_path(bool for_tables, char **ret, struct error *error);
