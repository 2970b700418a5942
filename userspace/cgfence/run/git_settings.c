#include "cgfence/run/git_settings.h"

#include "base/variables.h"

void git_setting_add(struct strlist *environment, const char *key, const char *value)
{
	const unsigned long count =
		strtoul(variables_get(environment, "GIT_CONFIG_COUNT") ?: "0", NULL, 10);
	AUTO_FREE char *key_name = xasprintf("GIT_CONFIG_KEY_%lu", count);
	AUTO_FREE char *value_name = xasprintf("GIT_CONFIG_VALUE_%lu", count);
	AUTO_FREE char *more = xasprintf("%lu", count + 1);

	variables_set(environment, key_name, key);
	variables_set(environment, value_name, value);
	variables_set(environment, "GIT_CONFIG_COUNT", more);
}
