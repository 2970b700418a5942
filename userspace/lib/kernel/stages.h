/* The stages of a table that came from a helper. The programs check all other offsets themselves.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "cgfence/table.h"

#define TABLE_PAGE_BYTES (TABLE_PAGE_WORDS * sizeof(uint32_t))

/* What root knows without reading a rule. */
struct stage_terms {
	uint32_t audit;
	bool enforces; /* some layer does */
	uint64_t expires;
	uint32_t mounter_namespace;
};

/* Fills in the stages and returns their number. 0 unless the table is whole pages in one chain. */
size_t stages_find(const struct buffer *table, struct table_header *ret[static TABLE_STAGES]);
/* Whether no stage audits what it must enforce, or outlasts the sandbox. Sets their namespace. */
bool stages_keep_terms(const struct buffer *table, struct stage_terms terms);
