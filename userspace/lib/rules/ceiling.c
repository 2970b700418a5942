#include "rules/ceiling.h"

#include <errno.h>
#include <string.h>

#include "base/paths.h"
#include "base/strmap.h"
#include "base/text.h"
#include "rules/hosts.h"
#include "rules/json.h"
#include "rules/pattern.h"
#include "rules/rule_text.h"
#include "rules/validate.h"

json_t *ceilings_to_json(const struct ceilings *ceilings)
{
	json_t *list = json_array();

	FOR_EACH_CEILING(ceiling, ceilings)
	json_array_append_new(list, json_pack("{so si}", "rules", policy_to_json(ceiling),
					      "unlisted", ceiling->unlisted));
	return list;
}

int ceilings_from_json(const json_t *list, struct ceilings *ret, struct error *error)
{
	AUTO_CEILINGS struct ceilings ceilings = { 0 };

	if (json_array_size(list) > CEILINGS_MAX)
		return fail(error, -EINVAL, "there are more than %d ceilings", CEILINGS_MAX);
	for (; ceilings.count < json_array_size(list); ceilings.count++) {
		const json_t *json = json_array_get(list, ceilings.count);
		struct policy *ceiling = &ceilings.items[ceilings.count];
		const int result = policy_from_json(json_object_get(json, "rules"), ceiling, error);

		if (result < 0)
			return result;
		ceiling->is_ceiling = true;
		ceiling->unlisted = json_get_integer(json, "unlisted") & UNLISTED_ALL;
	}
	SWAP(*ret, ceilings);
	return 0;
}

void ceilings_copy(const struct ceilings *from, struct ceilings *ret)
{
	for (ret->count = 0; ret->count < from->count; ret->count++)
		policy_copy(&from->items[ret->count], &ret->items[ret->count]);
}

void ceilings_done(struct ceilings *ceilings)
{
	while (ceilings->count)
		policy_done(&ceilings->items[--ceilings->count]);
}

void ceilings_add_layers(const struct ceilings *ceilings, struct layers *layers)
{
	FOR_EACH_CEILING(ceiling, ceilings)
	layers->items[layers->count++] = ceiling;
}

json_t *ceilings_names(const struct ceilings *ceilings)
{
	json_t *names = json_array();

	FOR_EACH_CEILING(ceiling, ceilings)
	if (!ceiling->audit)
		json_array_append_new(names, json_from_bytes(ceiling->name));
	return names;
}

void ceilings_shut(struct ceilings *ret)
{
	*ret = (struct ceilings){ { { .name = xstrdup("an empty ceiling"),
				      .is_ceiling = true,
				      .workspace = xstrdup("/"),
				      .home = xstrdup("/") } },
				  1 };
}

bool ceilings_inspect(const struct ceilings *ceilings)
{
	FOR_EACH_CEILING(ceiling, ceilings)
	if (policy_inspects(ceiling))
		return true;
	return false;
}

struct policy_spec ceiling_subject(const struct policy_spec *spec, const struct policy *policy,
				   uid_t owner)
{
	return (struct policy_spec){ .workspace = policy->original ?: policy->workspace,
				     .home = policy->home,
				     .tmp = policy->tmp,
				     .state = spec->state ?: policy->state,
				     .uid = owner,
				     .copy_mapping = spec->copy_mapping };
}

bool ceiling_text_is_anywhere(const char *text)
{
	return path_beneath(text, "**") != NULL;
}

static void rebase(char **pattern, const char *from, const char *to)
{
	const char *rest = path_beneath(*pattern, from);

	if (!rest)
		return;
	char *moved = xasprintf("%s%s", *rest && text_equal(to, "/") ? "" : to, rest);
	free(*pattern);
	*pattern = moved;
}

/* Returns whether the ceiling had no such rule yet. */
static bool note_rule(struct strmap *known, const struct path_rule *rule)
{
	AUTO_FREE char *key = xasprintf("%s//%s", rule->pattern, rule->source.origin);
	void **slot = strmap_slot(known, key);
	const bool is_new = !*slot;

	*slot = known;
	return is_new;
}

static bool is_relative_restriction(const struct path_rule *rule)
{
	return rule_restricts(rule->kind) && text_is_relative(rule->source.text) &&
	       !ceiling_text_is_anywhere(rule->source.text);
}

/* Only the first rule of each source is as it was written; the others are its other names. */
static void find_relative_restrictions(const struct policy *ceiling, struct policy *ret)
{
	AUTO_STRMAP struct strmap origins = { 0 };

	FOR_EACH(rule, &ceiling->paths) {
		if (!is_relative_restriction(rule) || strmap_get(&origins, rule->source.origin))
			continue;
		*strmap_slot(&origins, rule->source.origin) = &origins;
		ARRAY_PUSH(&ret->paths, path_rule_copy(rule));
	}
}

/* With `protect: [.]` in these, no program would run. */
static bool is_device_or_scratch(const char *pattern)
{
	const char *scratch = text_after(pattern, SCRATCH_STEM);

	if (scratch)
		return !strpbrk(scratch, "/*?");
	return path_beneath(pattern, "/dev") && !path_beneath(pattern, "/dev/shm");
}

/*
 * The client words its rules, so their origin can only add a folder. In the workspace, where the
 * restrictions hold already, a policy's rules are no folders of their own: they name parts of .git.
 */
static void find_folders(const struct policy *granted, const char *workspace, struct strlist *ret)
{
	FOR_EACH(rule, &granted->paths) {
		const bool is_flag = rule->source.kind == SOURCE_FLAG;
		const bool is_apart = !path_beneath(rule->pattern, workspace) &&
				      !is_device_or_scratch(rule->pattern);
		const char *rest;

		if (rule->kind != RULE_WRITE || !(is_flag || is_apart))
			continue;
		strlist_add(ret, rule->pattern);
		/* All that is in a folder comes to the same as the folder. */
		AUTO_FREE char *folder = pattern_split(rule->pattern, &rest);
		if (*rest && !rest[strspn(rest, "/*?")])
			strlist_adopt(ret, pattern_from_literal(folder));
	}
}

static struct path_rule moved_to(const struct path_rule *rule, const char *from, const char *to)
{
	struct path_rule moved = path_rule_copy(rule);

	rebase(&moved.pattern, from, to);
	FOR_EACH(except, &moved.except)
		if (!text_after(*except, "/**/"))
			rebase(except, from, to);
	return moved;
}

static int extend(struct policy *ceiling, const struct policy *granted, struct error *error)
{
	AUTO_FREE char *workspace = pattern_from_literal(ceiling->workspace);
	AUTO_POLICY struct policy relative = { 0 };
	AUTO_STRLIST struct strlist folders = { 0 };
	AUTO_STRMAP struct strmap known = { 0 };

	find_relative_restrictions(ceiling, &relative);
	if (!relative.paths.count)
		return 0;
	find_folders(granted, workspace, &folders);
	FOR_EACH(rule, &ceiling->paths)
		note_rule(&known, rule);
	const bool is_too_much = folders.count * relative.paths.count > LIMIT_RESOLVED_PATH_RULES;
	for (size_t i = 0; i < folders.count && !is_too_much; i++)
		FOR_EACH(rule, &relative.paths) {
			struct path_rule moved = moved_to(rule, workspace, folders.items[i]);

			if (note_rule(&known, &moved))
				ARRAY_PUSH(&ceiling->paths, moved);
			else
				path_rule_done(&moved);
		}
	if (is_too_much || policy_validate(ceiling, error) < 0)
		return fail(error, -E2BIG,
			    "the ceiling's relative rules cannot hold in so many folders. Grant "
			    "fewer, wider ones");
	return 0;
}

int ceilings_extend(struct ceilings *ceilings, const struct policy *granted, struct error *error)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < ceilings->count; i++)
		result = extend(&ceilings->items[i], granted, error);
	return result;
}
