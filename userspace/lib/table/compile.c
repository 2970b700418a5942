#include "table/compile.h"

#include <errno.h>

#include "cgfence/limits.h"
#include "table/lookup.h"
#include "table/paths.h"
#include "table/spans.h"

#include "base/text.h"

/* Past this many states, splitting the rules gives a smaller table than going on. */
#define SPLIT_AT_STATES 10240

typedef bool rule_choice_t(const struct policy *policy, const struct path_rule *rule);

static bool is_restricting_pattern(UNUSED const struct policy *policy, const struct path_rule *rule)
{
	return rule_restricts(rule->kind) && rule->kind != RULE_EXEC_DENY &&
	       path_rule_is_pattern(rule);
}

/* One that does not reach every folder of the workspace. */
static bool is_local_pattern(const struct policy *policy, const struct path_rule *rule)
{
	const char *everywhere = strstr(rule->pattern, "/**");
	AUTO_FREE char *top =
		everywhere ? xstrndup(rule->pattern, (size_t)(everywhere - rule->pattern)) : NULL;

	return is_restricting_pattern(policy, rule) &&
	       !(top && (!*top || (policy->workspace && path_beneath(policy->workspace, top))));
}

/* Halves the rules until each part fits. `rules` only borrows them. */
static int write_overflows(struct path_writer *writer, const struct policy *rules,
			   struct table_header *stage)
{
	const size_t count = rules->paths.count;
	struct table_header header = { 0 };
	const uint32_t at =
		u32_array_append(writer->table, &header, sizeof(header), TABLE_PAGE_WORDS);

	if (stage->overflow_count == TABLE_OVERFLOWS)
		return -ERANGE;
	const int result = paths_write(writer, ONE_LAYER(rules),
				       count > 1 ? SPLIT_AT_STATES : LIMIT_PATTERN_STATES, &header);
	if (result == 0) {
		memcpy(writer->table->items + at, &header, sizeof(header));
		stage->overflow_pages[stage->overflow_count++] = (uint16_t)(at / TABLE_PAGE_WORDS);
	}
	if (result != -ERANGE || count < 2)
		return result;
	writer->table->count = at;
	return write_overflows(writer,
			       &(struct policy){ .paths = { rules->paths.items, count / 2, 0 } },
			       stage)
		       ?: write_overflows(
				  writer,
				  &(struct policy){ .paths = { rules->paths.items + count / 2,
							       count - count / 2, 0 } },
				  stage);
}

/* Any layer's restriction holds, so those of all layers can share the overflow tables. */
static int write_split(struct path_writer *writer, const struct layers *layers,
		       rule_choice_t *moves, size_t state_limit, struct table_header *header,
		       struct table_header *stage)
{
	struct policy kept[LAYERS_MAX] = { 0 }, moved = { 0 };
	struct layers rest = { .count = layers->count };

	for (size_t i = 0; i < layers->count; i++) {
		kept[i].exec_listed = layers->items[i]->exec_listed;
		kept[i].unlisted = layers->items[i]->unlisted;
		rest.items[i] = &kept[i];
		FOR_EACH(rule, &layers->items[i]->paths)
			ARRAY_PUSH(moves(layers->items[i], rule) ? &moved.paths : &kept[i].paths,
				   *rule);
	}
	const size_t words = writer->table->count;
	const uint32_t overflows = stage->overflow_count;
	const int result = paths_write(writer, &rest, state_limit, header)
				   ?: write_overflows(writer, &moved, stage);
	if (result < 0) {
		writer->table->count = words;
		stage->overflow_count = overflows;
	}
	for (size_t i = 0; i < layers->count; i++)
		free(kept[i].paths.items);
	free(moved.paths.items);
	return result;
}

static int write_rules(struct path_writer *writer, const struct layers *layers,
		       struct table_header *header, struct table_header *stage)
{
	int result = paths_write(writer, layers, SPLIT_AT_STATES, header);

	/* An overflow table costs next to nothing in the folders that none of its patterns reaches.
	 */
	if (result == -ERANGE)
		result = write_split(writer, layers, is_local_pattern, SPLIT_AT_STATES, header,
				     stage);
	if (result == -ERANGE)
		result = write_split(writer, layers, is_restricting_pattern, LIMIT_PATTERN_STATES,
				     header, stage);
	return result ?: spans_write(layers, writer->table, header);
}

static int write_enforced_table(struct path_writer *writer, const struct layers *layers,
				struct table_header *stage)
{
	struct layers enforcing = { 0 };
	struct table_header header = { 0 };

	for (size_t i = 0; i < layers->count; i++)
		if (!layers->items[i]->audit)
			enforcing.items[enforcing.count++] = layers->items[i];
	if (enforcing.count < layers->count)
		stage->audit = layers->items[0]->audit ? AUDIT_OWN : AUDIT_TRIAL;
	if (!stage->audit || !enforcing.count)
		return 0;
	const uint32_t at =
		u32_array_append(writer->table, &header, sizeof(header), TABLE_PAGE_WORDS);
	const int result = write_rules(writer, &enforcing, &header, stage);
	if (result < 0 || stage->overflow_count == TABLE_OVERFLOWS)
		return result ?: -ERANGE;
	stage->enforced_page = header.enforced_page = at / TABLE_PAGE_WORDS;
	stage->overflow_pages[stage->overflow_count++] = (uint16_t)header.enforced_page;
	memcpy(writer->table->items + at, &header, sizeof(header));
	return 0;
}

int table_add_stage(struct u32_array *table, const struct layers *layers,
		    const struct mounts *mounts, struct stage_options options, struct error *error)
{
	struct table_header header = { .expires = options.expires };
	const size_t at = table->count;

	u32_array_extend(table, at + WORDS_OF(header));
	struct path_writer writer = { .table = table, .mounts = mounts, .rows = options.rows };
	const int result = write_enforced_table(&writer, layers, &header)
				   ?: write_rules(&writer, layers, &header, &header);
	if (result == -ERANGE)
		return fail(error, -E2BIG,
			    "the path rules are too complex to compile. Use fewer patterns with "
			    "several wildcards, or give rules the same `except` list");
	if (result < 0)
		return fail(error, -E2BIG,
			    "the rules need more than %d MiB. List folders and ranges rather than "
			    "single files and ports",
			    LIMIT_TABLE_BYTES >> 20);
	u32_array_append(table, NULL, 0, TABLE_PAGE_WORDS);
	memcpy(table->items + at, &header, sizeof(header));

	struct table_header *last = table_header(table);
	while (last->next_page)
		last = table_next_stage(table, last);
	last->next_page = (uint32_t)(at / TABLE_PAGE_WORDS);
	return 0;
}

int table_compile(const struct policy *policy, const struct mounts *mounts, struct u32_array *ret,
		  struct error *error)
{
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	const int result = table_add_stage(&table, ONE_LAYER(policy), mounts,
					   (struct stage_options){ 0 }, error);

	if (result == 0)
		SWAP(*ret, table);
	return result;
}

static int check_judgeable(const struct u32_array *table, const struct mounts *mounts,
			   const char *path, struct error *error)
{
	const struct mount *mount = mounts_find(mounts, path);

	if (!mount || !mount_is_opaque(mount))
		return 0;
	AUTO_FREE char *inside = xasprintf("%s/any", path);
	if (!(table_lookup_path(table, mounts, inside).unknown & rights_wanted(RIGHT_WRITE)))
		return 0;
	AUTO_FREE char *why = mount_explain_opaque(mount);
	return fail(error, -EOPNOTSUPP, "rules that differ within %s cannot be enforced, as %s. %s",
		    path, why, mount_advise_on_opaque(mount));
}

int table_check_usable(const struct u32_array *table, const struct policy *policy,
		       const struct mounts *mounts, struct error *error)
{
	int result = check_judgeable(table, mounts, policy->workspace, error);

	FOR_EACH(rule, &policy->paths)
		if (result == 0 && rule->kind == RULE_WRITE)
			result = check_judgeable(table, mounts, rule->pattern, error);
	return result;
}
