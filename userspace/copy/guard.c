#include "copy/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "policy/pattern.h"
#include "table/compile.h"
#include "table/lookup.h"
#include "table/rights.h"
#include "util/text.h"

int guard_add(struct guard *guard, const struct policy *policy, struct error *error)
{
	struct words table = { 0 };
	int result = guard->mounts.count
			     ? 0
			     : mounts_read(&guard->mounts, AT_FDCWD, "/proc/self/mountinfo");

	if (result < 0)
		return fail(error, result, "cannot read /proc/self/mountinfo: %s",
			    strerror(-result));
	result = table_compile(policy, &guard->mounts, &table, error);
	if (result == 0)
		ARRAY_PUSH(&guard->tables, table);
	else
		words_done(&table);
	return result;
}

void guard_done(struct guard *guard)
{
	mounts_done(&guard->mounts);
	FOR_EACH(table, &guard->tables)
		words_done(table);
	free(guard->tables.items);
	*guard = (struct guard){ 0 };
}

/* A right in doubt is taken as missing, and a restriction in doubt as present. */
static unsigned int rights_of(const struct guard *guard, const struct words *table,
			      const char *path, mode_t mode)
{
	const struct lookup lookup = table_lookup_path(table, &guard->mounts, path);
	const unsigned int rights = S_ISDIR(mode) ? lookup.cursor.as_folder : lookup.cursor.as_file;

	return (rights & ~lookup.doubt) | (lookup.doubt & (ALL_RESTRICTIONS | RIGHT_WAYPOINT));
}

static bool lets(const struct guard *guard, const char *path, mode_t mode, enum right need)
{
	FOR_EACH(table, &guard->tables)
		if (rights_verdict(rights_of(guard, table, path, mode), need) < 0)
			return false;
	return true;
}

bool guard_lets_read(const struct guard *guard, const char *path, mode_t mode)
{
	return lets(guard, path, mode, RIGHT_READ);
}

bool guard_lets_write(const struct guard *guard, const char *path, mode_t mode)
{
	return lets(guard, path, mode, RIGHT_WRITE);
}

bool guard_closes(const struct guard *guard, const char *folder)
{
	FOR_EACH(table, &guard->tables)
		if (table_lookup_path(table, &guard->mounts, folder).cursor.varies)
			return false;
	return true;
}

bool guard_restricts(const struct guard *guard, const char *path, mode_t mode)
{
	const unsigned int barring =
		RESTRICTIONS | (S_ISLNK(mode) ? RIGHT_WAYPOINT | RIGHT_NO_SPECIAL : 0);

	FOR_EACH(table, &guard->tables)
		if (rights_of(guard, table, path, mode) & barring)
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
		rule->source =
			(struct rule_source){ xstrdup(rule->pattern), xstrdup("the copy"), NULL };
	}
	return json_is_array(json) ? 0 : -EBADMSG;
}
