/* Reads a repository's objects. A sandbox can overwrite them, so each is hashed again here. */
#pragma once

#include <stdio.h>

#include "cgfence/copy/git.h"

struct objects {
	char *scratch; /* the repository in which git runs */
	struct git_process process;
	FILE *questions, *answers;
};

#define OBJECT_TYPE_BYTES 8

/* `scratch` is a path that no sandbox can write. */
int objects_open(const char *common, const char *scratch, struct objects *ret, struct error *error);
/* False if it is missing, too large, or not what its id says. */
bool objects_read(struct objects *objects, const char *id, char ret_type[static OBJECT_TYPE_BYTES],
		  struct buffer *ret);
void objects_done(struct objects *objects);
