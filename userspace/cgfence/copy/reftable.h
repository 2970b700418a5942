/* Reads the refs in git's reftable format. Reflogs and indexes are passed over. */
#pragma once

#include "base/json.h"

/* Starts the value of a symbolic ref, as it does a loose one's file. */
#define SYMBOLIC_PREFIX "ref: "

/*
 * Fills the empty object `into` from the tables in the folder "reftable" of `git_dir`. A value is
 * an id or SYMBOLIC_PREFIX and a name. No name is checked. -EBADMSG if a table is damaged.
 */
int reftable_read(int git_dir, json_t *into);
/* Lays one table over `into`, at the cost of `budget` bytes. -EFBIG once those are spent. */
int reftable_read_table(int fd, size_t *budget, json_t *into);
