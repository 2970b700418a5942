/* A list that owns its strings. All zeroes is empty. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct strlist {
	char **items;
	size_t count, capacity;
};

#define AUTO_STRLIST AUTO(strlist_done)

void strlist_add(struct strlist *list, const char *text);
/* Like strlist_add(), but the list takes `text` over. */
void strlist_adopt(struct strlist *list, char *text);
void strlist_add_all(struct strlist *list, const struct strlist *more);
bool strlist_has(const struct strlist *list, const char *text);
NEVER_NULL char *strlist_join(const struct strlist *list, const char *separator);
void strlist_done(struct strlist *list);
