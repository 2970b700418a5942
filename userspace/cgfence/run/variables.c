#include "cgfence/run/variables.h"

#include <string.h>

#include "policy/environment.h"

const char *environment_get(const struct strlist *environment, const char *name)
{
	char *const *entry = environment_find(environment, name);

	return entry ? *entry + strlen(name) + 1 : NULL;
}

void environment_set(struct strlist *environment, const char *name, const char *value)
{
	for (char **entry; (entry = environment_find(environment, name));) {
		free(*entry);
		*entry = environment->items[--environment->count];
	}
	if (value)
		strlist_adopt(environment, xasprintf("%s=%s", name, value));
}
