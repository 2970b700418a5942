/*
 * Engines read a member's name in any case, and merge namesakes. So no object is passed on as it
 * came: each is made afresh from a list of names.
 */
#pragma once

#include "base/json.h"
#include "engine/status.h"

/* The lists have names with spaces between. */
struct members {
	const char *what; /* "a container" */
	const char *kept, *dropped;
};

/* Where the list has that name in any case, or NULL. */
const char *names_find(const char *list, const char *name);
/* Any other member is refused, unless its value is empty. A missing object is an empty one. */
int members_take(json_t *given, const struct members *members, json_t **ret, struct error *error);
/* The same for a member of `parent`, in place. */
int members_replace(json_t *parent, const char *key, const struct members *members,
		    struct error *error);
bool json_says_nothing(json_t *value);
/* Whether it is not empty, and has only letters, digits and these. */
bool text_is_made_of(const char *text, const char *marks);
