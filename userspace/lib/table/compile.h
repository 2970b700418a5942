/* From a resolved policy and the host's mounts to the table that the kernel reads. */
#pragma once

#include "base/error.h"
#include "base/mounts.h"
#include "base/u32_array.h"
#include "cgfence/table.h"
#include "rules/layers.h"

struct stage_options {
	uint64_t expires;
	enum row_kind rows;
};

/* Appends whole pages. */
int table_add_stage(struct u32_array *table, const struct layers *layers,
		    const struct mounts *mounts, struct stage_options options, struct error *error);
/* A table of one layer and one stage. */
int table_compile(const struct policy *policy, const struct mounts *mounts, struct u32_array *ret,
		  struct error *error);
/* Refuses a table under which the workspace, or a place that may be written, cannot be judged. */
int table_check_usable(const struct u32_array *table, const struct policy *policy,
		       const struct mounts *mounts, struct error *error);

static inline struct table_header *table_header(const struct u32_array *table)
{
	return (struct table_header *)table->items;
}

/* NULL after the last. */
static inline struct table_header *table_next_stage(const struct u32_array *table,
						    const struct table_header *stage)
{
	return stage->next_page ? (struct table_header *)(table->items + (size_t)stage->next_page *
										 TABLE_PAGE_WORDS)
				: NULL;
}
