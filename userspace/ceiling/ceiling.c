#include "ceiling/ceiling.h"

#include <errno.h>

#include "policy/expand.h"
#include "policy/hosts.h"
#include "policy/pattern.h"
#include "policy/validate.h"
#include "policy/wire.h"
#include "util/text.h"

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

struct policy_request ceiling_subject(const struct policy_request *request,
				      const struct policy *policy, uid_t owner)
{
	return (struct policy_request){ .workspace = policy->original ?: policy->workspace,
					.home = policy->home,
					.tmp = policy->tmp,
					.uid = owner,
					.mirror = request->mirror };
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

static bool has_twin(const struct policy *ceiling, const struct path_rule *rule)
{
	FOR_EACH(other, &ceiling->paths)
		if (text_equal(other->pattern, rule->pattern) &&
		    text_equal(other->source.origin, rule->source.origin))
			return true;
	return false;
}

static bool is_relative_restriction(const struct path_rule *rule)
{
	return rule_restricts(rule->kind) && text_is_relative(rule->source.text) &&
	       !ceiling_text_is_anywhere(rule->source.text);
}

/* Only the first rule of each source is as it was written; the others are its other names. */
static void extend_to(struct policy *ceiling, const char *folder)
{
	AUTO_FREE char *workspace = pattern_from_literal(ceiling->workspace);
	AUTO_STRLIST struct strlist done = { 0 };

	for (size_t i = 0, count = ceiling->paths.count; i < count; i++) {
		const struct path_rule *rule = &ceiling->paths.items[i];

		if (!is_relative_restriction(rule) || strlist_has(&done, rule->source.origin))
			continue;
		strlist_add(&done, rule->source.origin);
		struct path_rule moved = path_rule_copy(rule);
		rebase(&moved.pattern, workspace, folder);
		FOR_EACH(except, &moved.except)
			if (!text_after(*except, "/**/"))
				rebase(except, workspace, folder);
		if (has_twin(ceiling, &moved))
			path_rule_done(&moved);
		else
			ARRAY_PUSH(&ceiling->paths, moved);
	}
}

int ceilings_extend(struct ceilings *ceilings, const struct policy *granted, struct error *error)
{
	FOR_EACH_CEILING(ceiling, ceilings)
	{
		FOR_EACH(rule, &granted->paths) {
			if (rule->kind != RULE_WRITE || !text_equal(rule->source.origin, "--write"))
				continue;
			const size_t count = ceiling->paths.count;
			extend_to(ceiling, rule->pattern);
			if (ceiling->paths.count > count && policy_validate(ceiling, error) < 0)
				return fail(error, -E2BIG,
					    "the ceiling's relative rules cannot hold in so many "
					    "folders. Grant fewer, wider ones");
		}
	}
	return 0;
}
