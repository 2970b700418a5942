/* Joining lists to one another, and a list into one text. */
#include "base/buffer.h"
#include "base/strlist.h"

void strlist_add_all(struct strlist *list, const struct strlist *more)
{
	FOR_EACH(item, more)
		strlist_add(list, *item);
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct buffer joined = { 0 };

	FOR_EACH(item, list)
		buffer_printf(&joined, "%s%s", item == list->items ? "" : separator, *item);
	return buffer_take(&joined);
}
