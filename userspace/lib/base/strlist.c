#include "base/strlist.h"

#include <string.h>

void strlist_add(struct strlist *list, const char *text)
{
	strlist_adopt(list, xstrdup(text));
}

void strlist_adopt(struct strlist *list, char *text)
{
	ARRAY_PUSH(list, text);
}

bool strlist_has(const struct strlist *list, const char *text)
{
	FOR_EACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

void strlist_done(struct strlist *list)
{
	FOR_EACH(item, list)
		free(*item);
	free(list->items);
	*list = (struct strlist){ 0 };
}
