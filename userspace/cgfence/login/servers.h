/* The servers to which an agent sends its login. */
#pragma once

#include "base/strlist.h"
#include "login/kinds.h"

/*
 * Adds its provider's hosts, and those that the user's variables, settings or `words` name. A
 * project's own settings have no say. Returns why stand-ins cannot work, or NULL.
 */
char *login_find_servers(const struct login_kind *kind, const char *folder, char *const *words,
			 struct strlist *into);
