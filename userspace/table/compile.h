/* From a resolved policy and the host's mounts to the table that the kernel reads. */
#pragma once

#include "cgfence/table.h"
#include "policy/policy.h"
#include "table/mounts.h"
#include "table/words.h"
#include "util/error.h"

/* The result is a whole number of pages. Its header's serial and mounter_namespace are left 0. */
int table_compile(const struct policy *policy, const struct mounts *mounts, struct words *ret,
		  struct error *error);
/* Refuses a table under which the workspace, or a place that may be written, cannot be judged. */
int table_check_usable(const struct words *table, const struct policy *policy,
		       const struct mounts *mounts, struct error *error);

static inline struct table_header *table_header(const struct words *table)
{
	return (struct table_header *)table->items;
}
