/* The held grants, arranged so that a restriction finds those within it without trying all. */
#pragma once

#include "cgfence/author/importer.h"

struct held_grants {
	ARRAY(const struct held_path *) plain; /* each folder is followed by all beneath it */
	ARRAY(const struct held_path *) wild;  /* those that would beat a restriction there */
	struct strmap writable;                /* by their paths */
};

void grants_list(const struct import *import, struct held_grants *ret);
/* Where the plain grants at and beneath `path` start. */
size_t grants_first_from(const struct held_grants *grants, const char *path);
/* The deepest grant that lets `path` be written, or NULL. */
const struct held_path *grants_writer_of(const struct held_grants *grants, const char *path);
void held_grants_done(struct held_grants *grants);
