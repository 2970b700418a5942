#include "base/variables.h"

#include "base/text.h"

static const char *value_in(const char *entry, const char *name)
{
	const char *rest = entry ? text_after(entry, name) : NULL;

	return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *variables_get(const struct strlist *list, const char *name)
{
	FOR_EACH(entry, list)
		if (value_in(*entry, name))
			return value_in(*entry, name);
	return NULL;
}

void variables_unset(struct strlist *list, const char *name)
{
	size_t kept = 0;

	FOR_EACH(entry, list)
		if (value_in(*entry, name))
			free(*entry);
		else
			list->items[kept++] = *entry;
	list->count = kept;
}

void variables_set(struct strlist *list, const char *name, const char *value)
{
	char *entry = xasprintf("%s=%s", name, value);

	variables_unset(list, name);
	strlist_adopt(list, entry);
}
