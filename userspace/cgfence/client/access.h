/* One thing that can be asked for and granted: reading a path, writing it, or reaching a host. */
#pragma once

#include "base/json.h"
#include "cgfence/options/options.h"

#define TAKES_ACCESS (TAKES(GRANT_READ) | TAKES(GRANT_WRITE) | TAKES(GRANT_HOST))

struct access {
	const char *kind; /* "read", "write" or "host", which are also the flags' names */
	char *target;
};

#define AUTO_ACCESS AUTO(access_done)

/* From the one of --read, --write and --host that was given. */
int access_from_arguments(const struct arguments *arguments, struct access *ret,
			  struct error *error);
/* From the members `access` and `target` of an event or a grant. False if it has none. */
bool access_from_json(const json_t *object, struct access *ret);
void access_to_json(const struct access *access, json_t *object);
bool access_equal(const struct access *a, const struct access *b);
/* "read ~/notes", "reach example.org:22". Not escaped. The caller frees it. */
NEVER_NULL char *access_in_words(const struct access *access, const char *home);
void access_done(struct access *access);
