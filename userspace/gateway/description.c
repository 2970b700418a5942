#include "gateway/description.h"

#include <errno.h>

#include "rules/container.h"
#include "rules/json.h"

static int read_ceiling(const json_t *json, struct policy *ceiling)
{
	ceiling->is_ceiling = true;
	ceiling->audit = json_is_true(json_object_get(json, "audit"));
	ceiling->unlisted = json_get_integer(json, "unlisted") & UNLISTED_ALL;
	return network_rules_from_json(json_object_get(json, "rules"), ceiling);
}

int description_read(struct description *description, const json_t *json)
{
	const json_t *parent = json_object_get(json, "parent");
	const json_t *parts = json_object_get(json, "rules");
	const json_t *ceilings = json_object_get(json, "ceilings");
	json_t *renewed = TAKE(description->renewed);

	description_done(description);
	description->renewed = renewed;
	if (!json_is_integer(parent) || !json_is_array(parts))
		return -EINVAL;
	if (ceilings && !json_is_null(ceilings) && !json_is_array(ceilings))
		return -EINVAL;
	description->parent = (uint32_t)json_integer_value(parent);
	description->policy.audit = json_is_true(json_object_get(json, "audit"));
	for (size_t i = 0; i < json_array_size(parts); i++)
		if (network_rules_from_json(json_array_get(parts, i), &description->policy) < 0)
			return -EINVAL;
	for (size_t i = 0; i < json_array_size(ceilings); i++)
		if (read_ceiling(json_array_get(ceilings, i), ARRAY_ADD(&description->ceilings)) <
		    0)
			return -EINVAL;
	description->secrets = json_incref(json_object_get(json, "secrets"));
	if (json_get_text(json, "container_of"))
		description->siblings = xasprintf(CONTAINERS_FOLDER "%s/" CONTAINERS_NAMES,
						  json_get_text(json, "container_of"));
	description->is_valid = true;
	return 0;
}

const json_t *description_secret(const struct description *description, const char *name)
{
	return json_object_get(description->renewed, name)
		       ?: json_object_get(description->secrets, name);
}

void description_done(struct description *description)
{
	policy_done(&description->policy);
	FOR_EACH(ceiling, &description->ceilings)
		policy_done(ceiling);
	free(description->ceilings.items);
	free(description->siblings);
	json_decref(description->secrets);
	json_decref(description->renewed);
	*description = (struct description){ 0 };
}
