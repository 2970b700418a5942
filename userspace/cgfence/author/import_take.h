/* These remove a member of the settings if it is of the right type, and else leave it be. */
#pragma once

#include "base/json.h"

/* One string counts as a list of one. */
void take_texts(json_t *object, const char *key, struct strlist *ret);
char *take_text(json_t *object, const char *key);
bool take_switch(json_t *object, const char *key, bool otherwise);
/* Offers each item of a list to `take`, and keeps those that it refuses. */
void take_items(json_t *object, const char *key, bool (*take)(void *context, json_t *item),
		void *context);
