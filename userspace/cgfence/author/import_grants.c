#include "cgfence/author/import_grants.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

/* A slash sorts first, so that nothing comes between a folder and what is in it. */
static int compare_paths(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return (*a == '/' ? 1 : 2 * (unsigned char)*a) - (*b == '/' ? 1 : 2 * (unsigned char)*b);
}

static int compare_grants(const void *a, const void *b)
{
	const struct held_path *const *first = a, *const *second = b;

	return compare_paths((*first)->root, (*second)->root)
		       ?: (int)(*second)->part - (int)(*first)->part;
}

size_t grants_first_from(const struct held_grants *grants, const char *path)
{
	size_t low = 0, high = grants->plain.count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (compare_paths(grants->plain.items[middle]->root, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct held_path *grants_writer_of(const struct held_grants *grants, const char *path)
{
	AUTO_FREE char *folder = xstrdup(path);

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0')
		if (strmap_get(&grants->writable, folder))
			return strmap_get(&grants->writable, folder);
	return strmap_get(&grants->writable, "/");
}

void grants_list(const struct import *import, struct held_grants *ret)
{
	FOR_EACH(each, &import->paths) {
		struct held_path *rule = *each;

		if (part_restricts(rule->part))
			continue;
		if (!pattern_has_wildcard(rule->pattern))
			ARRAY_PUSH(&ret->plain, rule);
		else if (rule->precedence == DEEPER_WINS && ret->wild.count < LIMIT_PATTERN_RULES)
			ARRAY_PUSH(&ret->wild, rule);
		if (rule->part == PART_WRITE && !pattern_has_wildcard(rule->pattern))
			*strmap_slot(&ret->writable, rule->root) = rule;
	}
	if (ret->plain.count)
		qsort(ret->plain.items, ret->plain.count, sizeof(*ret->plain.items),
		      compare_grants);
}

void held_grants_done(struct held_grants *grants)
{
	free(grants->plain.items);
	free(grants->wild.items);
	strmap_done(&grants->writable);
}

static void note_if_overruled(struct import *import, const struct held_path *grant)
{
	bool is_partly = false;

	FOR_EACH(rule, &import->preset.paths) {
		if (rule->kind != RULE_DENY && rule->kind != RULE_HIDE &&
		    (grant->part != PART_WRITE || !rule_protects(rule->kind)))
			continue;
		if (rule->kind != RULE_PROTECT_SPECIAL &&
		    path_rule_covers(rule, grant->root, false)) {
			import_note_path(
				import, NARROWER, grant,
				"the preset restricts it; `cgfence explain` names the rule, "
				"and `without` lifts it");
			return;
		}
		if (is_partly)
			continue;
		AUTO_STRLIST struct strlist tails = { 0 };
		pattern_remainders(rule->pattern, grant->root, &tails);
		is_partly = tails.count;
	}
	if (is_partly)
		import_note_path(import, NARROWER, grant,
				 "within it, the preset still restricts credentials and what could "
				 "run later");
}

static void put_grant(struct import *import, const struct held_path *grant)
{
	AUTO_STRLIST struct strlist except = { 0 };

	if (grant->stops_at_agent) {
		strlist_add(&except, import->format->folder);
		import_note_path(import, NARROWER, grant,
				 "a restriction keeps it out of the agent's own folder");
	}
	if (import_add_rule(import, grant, &except))
		note_if_overruled(import, grant);
}

void import_put_grants(struct import *import)
{
	FOR_EACH(each, &import->paths) {
		const struct held_path *rule = *each;
		const bool is_in_base = !rule->sources.count && text_equal(rule->text, ".");

		if (!part_restricts(rule->part) && !is_in_base)
			put_grant(import, rule);
	}
}
