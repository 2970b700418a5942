/* Java heeds no variable that names certificates, only options that name a store of its own kind.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Adds to the options in `environment`, unless they name a store that cannot be carried over. */
void java_trust_point(const char *tmp, struct strlist *environment, struct strlist *notes);
/* Writes that store, of `pem`, the machine's stores for Java, and the one that the options named.
 */
int java_trust_write(const char *tmp, const char *pem, const struct strlist *environment,
		     struct error *error);
