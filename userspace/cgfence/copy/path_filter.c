#include "cgfence/copy/path_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "rules/pattern.h"
#include "table/compile.h"
#include "table/lookup.h"
#include "table/rights.h"

int path_filter_add(struct path_filter *filter, const struct policy *policy, struct error *error)
{
	struct u32_array table = { 0 };
	int result = filter->mounts.count
			     ? 0
			     : mounts_read(&filter->mounts, AT_FDCWD, "/proc/self/mountinfo");

	if (result < 0)
		return fail(error, result, "cannot read /proc/self/mountinfo: %s",
			    strerror(-result));
	result = table_compile(policy, &filter->mounts, &table, error);
	if (result == 0)
		ARRAY_PUSH(&filter->tables, table);
	else
		u32_array_done(&table);
	return result;
}

void path_filter_done(struct path_filter *filter)
{
	mounts_done(&filter->mounts);
	FOR_EACH(table, &filter->tables)
		u32_array_done(table);
	free(filter->tables.items);
	*filter = (struct path_filter){ 0 };
}

/* A right in doubt is taken as missing, and a restriction in doubt as present. */
static unsigned int rights_of(const struct path_filter *filter, const struct u32_array *table,
			      const char *path, mode_t mode)
{
	const struct lookup lookup = table_lookup_path(table, &filter->mounts, path);
	const unsigned int rights = S_ISDIR(mode) ? lookup.cursor.as_folder : lookup.cursor.as_file;

	return (rights & ~lookup.unknown) | (lookup.unknown & (ALL_RESTRICTIONS | RIGHT_WAYPOINT));
}

static bool lets(const struct path_filter *filter, const char *path, mode_t mode, enum right need)
{
	FOR_EACH(table, &filter->tables)
		if (rights_verdict(rights_of(filter, table, path, mode), need) < 0)
			return false;
	return true;
}

bool path_filter_lets_read(const struct path_filter *filter, const char *path, mode_t mode)
{
	return lets(filter, path, mode, RIGHT_READ);
}

bool path_filter_lets_write(const struct path_filter *filter, const char *path, mode_t mode)
{
	return lets(filter, path, mode, RIGHT_WRITE);
}

bool path_filter_closes(const struct path_filter *filter, const char *folder)
{
	FOR_EACH(table, &filter->tables)
		if (table_lookup_path(table, &filter->mounts, folder).cursor.varies)
			return false;
	return true;
}

bool path_filter_restricts(const struct path_filter *filter, const char *path, mode_t mode)
{
	const unsigned int barring =
		RESTRICTIONS | (S_ISLNK(mode) ? RIGHT_WAYPOINT | RIGHT_NO_SPECIAL : 0);

	FOR_EACH(table, &filter->tables)
		if (rights_of(filter, table, path, mode) & barring)
			return true;
	return false;
}

json_t *restrictions_to_json(const struct policy *policy)
{
	json_t *list = json_array();

	FOR_EACH(rule, &policy->paths)
		if (rule->kind == RULE_PROTECT || rule->kind == RULE_DENY ||
		    rule->kind == RULE_HIDE)
			json_array_append_new(list,
					      json_pack("{so so sb}", "pattern",
							json_from_bytes(rule->pattern), "except",
							json_from_strlist(&rule->except),
							"files_only", rule->files_only));
	return list;
}

int restrictions_from_json(const json_t *json, struct policy *into)
{
	const json_t *item;
	size_t i;

	json_array_foreach(json, i, item) {
		struct path_rule *rule = ARRAY_ADD(&into->paths);

		rule->kind = RULE_PROTECT;
		rule->pattern = json_to_bytes(json_object_get(item, "pattern"));
		rule->files_only = json_is_true(json_object_get(item, "files_only"));
		if (!rule->pattern || !pattern_is_valid(rule->pattern) ||
		    json_to_strlist(json_object_get(item, "except"), &rule->except) < 0)
			return -EBADMSG;
		rule->source = (struct rule_source){ xstrdup(rule->pattern), xstrdup("the copy"),
						     NULL, SOURCE_FILE };
	}
	return json_is_array(json) ? 0 : -EBADMSG;
}
