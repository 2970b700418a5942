#include "cgfenced/core/rule_set.h"

#include <errno.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/core/summary.h"
#include "eventlog/event.h"

char *json_to_text(const json_t *json)
{
	return json ? json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII) : NULL;
}

struct buffer json_line_from(json_t *object)
{
	AUTO_FREE char *text = json_to_line(object);
	struct buffer line = { 0 };

	json_decref(object);
	buffer_add_text(&line, text);
	return line;
}

void json_line_add(struct buffer *line, const char *key, const char *text)
{
	if (!text)
		return;
	line->length -= strlen("}\n");
	buffer_printf(line, ",\"%s\":%s}\n", key, text);
}

static json_t *network_of(const json_t *policy, bool with_secrets)
{
	return json_pack("{sO* sO* sO* sO*}", "hosts", json_object_get(policy, "hosts"),
			 "addresses", json_object_get(policy, "addresses"), "signing",
			 json_object_get(policy, "signing"), "secrets",
			 with_secrets ? json_object_get(policy, "secrets") : NULL);
}

int stored_policy_new(const json_t *json, struct stored_policy **ret, struct error *error)
{
	*ret = xcalloc(1, sizeof(**ret));
	**ret = (struct stored_policy){ 1, json_to_text(json), .network = network_of(json, true) };
	return summary_read(json, &(*ret)->summary, error);
}

void stored_policy_release(struct stored_policy **pointer)
{
	struct stored_policy *policy = TAKE(*pointer);

	if (!policy || --policy->references)
		return;
	free(policy->text);
	summary_done(&policy->summary);
	json_decref(policy->network);
	free(policy);
}

int stored_ceilings_new(const json_t *list, const char *digest, struct stored_ceilings **ret,
			struct error *error)
{
	struct stored_ceilings *ceilings = *ret = xcalloc(1, sizeof(**ret));

	*ceilings =
		(struct stored_ceilings){ 1, .text = json_to_text(list), .network = json_array() };
	strncat(ceilings->digest, digest ?: "", sizeof(ceilings->digest) - 1);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *rules = json_object_get(json_array_get(list, i), "rules");
		struct policy *summary = ARRAY_ADD(&ceilings->summaries);

		if (summary_read(rules, summary, error) < 0)
			return -EINVAL;
		summary->is_ceiling = true;
		summary->unlisted =
			json_get_integer(json_array_get(list, i), "unlisted") & UNLISTED_ALL;
		*(text_equal(summary->name, CEILING_FILE) ? &ceilings->has_file
							  : &ceilings->has_bundle) = true;
		json_array_append_new(ceilings->network,
				      json_pack("{sb si so}", "audit", summary->audit, "unlisted",
						summary->unlisted, "rules",
						network_of(rules, false)));
	}
	return 0;
}

void stored_ceilings_release(struct stored_ceilings **pointer)
{
	struct stored_ceilings *ceilings = TAKE(*pointer);

	if (!ceilings || --ceilings->references)
		return;
	FOR_EACH(summary, &ceilings->summaries)
		summary_done(summary);
	free(ceilings->summaries.items);
	free(ceilings->text);
	json_decref(ceilings->network);
	free(ceilings);
}

json_t *stored_ceilings_names(const struct stored_ceilings *ceilings)
{
	json_t *names = json_array();

	FOR_EACH(ceiling, &ceilings->summaries)
		if (!ceiling->audit)
			json_array_append_new(names, json_from_bytes(ceiling->name));
	return names;
}

struct grant grant_copy(const struct grant *grant)
{
	return (struct grant){
		xstrdup(grant->id), xstrdup(grant->access), xstrdup(grant->target),
		grant->by,          grant->expires,         json_incref(grant->rules)
	};
}

void grant_done(struct grant *grant)
{
	free(grant->id);
	free(grant->access);
	free(grant->target);
	json_decref(grant->rules);
}

json_t *grant_describe(const struct grant *grant)
{
	return json_pack("{s:s,s:s,s:o,s:I,s:o}", "id", grant->id, "access", grant->access,
			 "target", json_from_bytes(grant->target), "by", (json_int_t)grant->by,
			 "expires", deadline_to_json(grant->expires));
}

json_t *grants_to_json(const struct rule_set *rules)
{
	json_t *list = json_array();

	FOR_EACH(grant, &rules->grants) {
		json_t *json = grant_describe(grant);

		json_object_set_new(json, "expires", json_integer((json_int_t)grant->expires));
		json_object_set(json, "rules", grant->rules);
		json_array_append_new(list, json);
	}
	return list;
}

json_t *rule_set_network(const struct rule_set *rules)
{
	json_t *parts = json_pack("[O]", rules->policy->network);

	FOR_EACH(grant, &rules->grants)
		json_array_append_new(parts, network_of(grant->rules, false));
	return parts;
}

struct rule_set rule_set_copy(const struct rule_set *rules)
{
	struct rule_set copy = { .policy = rules->policy, .ceilings = rules->ceilings };

	copy.policy->references++;
	copy.ceilings->references++;
	FOR_EACH(grant, &rules->grants)
		ARRAY_PUSH(&copy.grants, grant_copy(grant));
	return copy;
}

void rule_set_done(struct rule_set *rules)
{
	stored_policy_release(&rules->policy);
	stored_ceilings_release(&rules->ceilings);
	FOR_EACH(grant, &rules->grants)
		grant_done(grant);
	free(rules->grants.items);
	free(rules->effective);
	*rules = (struct rule_set){ 0 };
}
