#include "left/describe.h"

#include "base/text.h"
#include "cgfence/limits.h"
#include "left/git_paths.h"
#include "rules/find_rule.h"

static const struct path_rule *find_rule(const struct layers *layers, enum rule_kind kind,
					 const char *path)
{
	for (size_t i = 0; i < layers->count; i++) {
		const struct path_rule *rule = find_path_rule(layers->items[i], kind, path, false);

		if (rule)
			return rule;
	}
	return NULL;
}

static bool is_restricted(const struct layers *layers, const char *path)
{
	return find_rule(layers, RULE_HIDE, path) || find_rule(layers, RULE_DENY, path) ||
	       find_rule(layers, RULE_PROTECT, path) ||
	       find_rule(layers, RULE_PROTECT_UNLESS_MADE, path);
}

/* A link in another writable folder may lead to wherever the sandbox could write anyway. */
static bool leads_out(const struct policy *policy, const char *link, const char *target)
{
	if (path_beneath(link, policy->workspace))
		return !path_beneath(target, policy->workspace);
	return !find_path_rule(policy, RULE_WRITE, target, false);
}

static const char *link_hazard(const json_t *item, const struct layers *layers, const char *link)
{
	AUTO_FREE char *target = json_to_bytes(json_object_get(item, "target"));

	if (json_is_true(json_object_get(item, "is_unknown")))
		return "made or changed in a folder that cannot be read";
	if (!target || !find_rule(layers, RULE_REPORT_LINKS, link))
		return NULL;
	/* As in every virtualenv. Nothing is written through it, and nothing private is read. */
	if (json_is_true(json_object_get(item, "is_program")) && !is_restricted(layers, target))
		return NULL;
	if (leads_out(layers->items[0], link, target))
		return "a link that leads out of the workspace";
	return is_restricted(layers, target) ? "a link to a restricted path" : NULL;
}

static bool is_in_listed_folder(const json_t *listed, const char *path)
{
	const json_t *entry;
	size_t i;

	json_array_foreach(listed, i, entry) {
		if (path_beneath(path, json_get_text(entry, "path")))
			return true;
	}
	return false;
}

/* Returns whether it counts, which it does even if the list is full. */
static bool add_entry(json_t *listed, const json_t *item, const char *what)
{
	if (!what || is_in_listed_folder(listed, json_get_text(item, "path")))
		return false;
	if (json_array_size(listed) < LIMIT_LEFT_LISTED &&
	    json_dumpb(listed, NULL, 0, JSON_COMPACT) < LIMIT_LEFT_LISTED_BYTES)
		json_array_append_new(listed, json_pack("{sO so sO*}", "path",
							json_object_get(item, "path"), "what",
							json_from_bytes(what), "target",
							json_object_get(item, "target")));
	return true;
}

static const char *path_hazard(UNUSED const json_t *item, const struct layers *layers,
			       const char *path)
{
	const struct path_rule *rule = find_rule(layers, RULE_REPORT, path);

	if (!rule)
		rule = find_rule(layers, RULE_REPORT_GIT, path);
	if (!rule || (rule->kind == RULE_REPORT_GIT && !git_file_may_mislead(path)))
		return NULL;
	return rule->source.reason ?: "a path that the policy reports";
}

typedef const char *hazard_finder(const json_t *item, const struct layers *layers,
				  const char *path);

static size_t add_entries(json_t *listed, const json_t *found, const struct layers *layers,
			  hazard_finder *hazard)
{
	const json_t *item;
	size_t i, count = 0;

	json_array_foreach(found, i, item) {
		AUTO_FREE char *path = json_to_bytes(json_object_get(item, "path"));

		if (path && path[0] == '/')
			count += add_entry(listed, item, hazard(item, layers, path));
	}
	return count;
}

void left_describe(json_t *members, const json_t *found, const struct layers *layers)
{
	json_t *listed = json_array();
	/* Links last, as there can be many. */
	size_t count = add_entries(listed, found, layers, path_hazard);

	count += add_entries(listed, found, layers, link_hazard);
	if (count > json_array_size(listed))
		json_object_set_new(members, "left_more",
				    json_integer((json_int_t)(count - json_array_size(listed))));
	json_object_set_new(members, "left", listed);
}
