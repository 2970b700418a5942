#include "bundle/bundle.h"

#include <ctype.h>
#include <string.h>

#include "cgfence/limits.h"
#include "eventlog/event.h"

bool bundle_name_is_valid(const char *name)
{
	bool valid = isalnum((unsigned char)*name) && strlen(name) <= LIMIT_NAME_BYTES;

	for (; *name; name++)
		valid &= isalnum((unsigned char)*name) || *name == '-' || *name == '_';
	return valid;
}

static bool part_is_sound(const json_t *part, bool trial)
{
	const json_t *ceiling = json_object_get(part, "ceiling");
	AUTO_STRLIST struct strlist required = { 0 };

	if (ceiling && (!json_get_text(ceiling, "name") || !json_get_text(ceiling, "text") ||
			json_is_true(json_object_get(ceiling, "trial")) != trial))
		return false;
	return json_to_strlist(json_object_get(part, "require"), &required) == 0 &&
	       required.count <= LIMIT_REQUIRED_PROGRAMS;
}

bool bundle_is_sound(const json_t *bundle)
{
	json_t *policies = json_object_get(bundle, "policies"), *policy;
	const char *name;

	json_object_foreach(policies, name, policy) {
		AUTO_FREE char *text = json_to_bytes(policy);

		if (!text || !bundle_name_is_valid(name))
			return false;
	}
	return json_get_integer(bundle, "serial") > 0 &&
	       json_object_size(policies) <= LIMIT_BUNDLE_POLICIES &&
	       part_is_sound(bundle, false) &&
	       part_is_sound(json_object_get(bundle, "trial"), true);
}

const json_t *bundle_trial(const json_t *bundle)
{
	return json_is_true(json_object_get(bundle, "on_trial")) ? json_object_get(bundle, "trial")
								 : NULL;
}

bool bundle_has_expired(const json_t *bundle)
{
	char now[TIME_TEXT_BYTES];

	time_format(NULL, now);
	return strcmp(json_get_text(bundle, "expires") ?: now, now) < 0;
}

void bundle_add_sources(const json_t *bundle, json_t *sources)
{
	const json_t *const parts[] = { bundle, bundle_trial(bundle) };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (json_object_get(parts[i], "ceiling"))
			json_array_append(sources, json_object_get(parts[i], "ceiling"));
}
