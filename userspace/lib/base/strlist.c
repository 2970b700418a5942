#include "base/strlist.h"

#include <string.h>

#include "base/buffer.h"

void strlist_add(struct strlist *list, const char *text)
{
	strlist_adopt(list, xstrdup(text));
}

void strlist_adopt(struct strlist *list, char *text)
{
	ARRAY_PUSH(list, text);
}

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
	FOR_EACH(item, more)
		strlist_add(list, *item);
}

bool strlist_has(const struct strlist *list, const char *text)
{
	FOR_EACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct buffer joined = { 0 };

	FOR_EACH(item, list)
		buffer_printf(&joined, "%s%s", item == list->items ? "" : separator, *item);
	return buffer_take(&joined);
}

void strlist_done(struct strlist *list)
{
	FOR_EACH(item, list)
		free(*item);
	free(list->items);
	*list = (struct strlist){ 0 };
}
