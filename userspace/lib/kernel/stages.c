#include "kernel/stages.h"

#include "cgfence/limits.h"

size_t stages_find(const struct buffer *table, struct table_header *ret[static TABLE_STAGES])
{
	const size_t pages = table->length / TABLE_PAGE_BYTES;
	size_t page = 0;

	if (!pages || table->length % TABLE_PAGE_BYTES ||
	    table->length > LIMIT_TABLE_BYTES + TABLE_STAGES * TABLE_PAGE_BYTES)
		return 0;
	for (size_t count = 0; count < TABLE_STAGES; count++) {
		const struct table_header *stage = ret[count] =
			(struct table_header *)(table->data + page * TABLE_PAGE_BYTES);

		if (!stage->next_page)
			return count + 1;
		if (stage->next_page <= page || stage->next_page >= pages)
			return 0;
		page = stage->next_page;
	}
	return 0;
}

bool stages_keep_terms(const struct buffer *table, struct stage_terms terms)
{
	struct table_header *stages[TABLE_STAGES];
	const size_t count = stages_find(table, stages);

	for (size_t i = 0; i < count; i++) {
		struct table_header *stage = stages[i];

		if (stage->audit != terms.audit ||
		    (terms.audit && terms.enforces && !stage->enforced_page) ||
		    (terms.expires && (!stage->expires || stage->expires > terms.expires)) ||
		    stage->overflow_count > TABLE_OVERFLOWS)
			return false;
		stage->mounter_namespace = terms.mounter_namespace;
	}
	return count > 0;
}
