/* Jansson, for values that are arbitrary bytes: they travel under the escape of base/text.h. */
#pragma once

#include <jansson.h>

#include "base/strlist.h"

/* JSON null for NULL. */
json_t *json_from_bytes(const char *bytes);
json_t *json_from_strlist(const struct strlist *list);
/* NULL unless `value` is a string. The caller frees the result. */
char *json_to_bytes(const json_t *value);
/* Appends to `list`. A missing value is an empty list; any other non-list is -EINVAL. */
int json_to_strlist(const json_t *value, struct strlist *list);
/* The member's text, still escaped, or NULL. */
const char *json_get_text(const json_t *object, const char *key);
json_int_t json_get_integer(const json_t *object, const char *key);
/* One line of pure ASCII, with its newline. The caller frees it. */
NEVER_NULL char *json_to_line(const json_t *value);
