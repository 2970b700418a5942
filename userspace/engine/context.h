/* A build's context: a tar archive, which is written afresh so that it has our Dockerfile. */
#pragma once

#include "base/buffer.h"
#include "engine/status.h"

#define OWN_DOCKERFILE ".cgfence-Dockerfile"

typedef int dockerfile_editor(void *context, const char *given, struct buffer *ret,
			      struct error *error);

struct context_plan {
	int from, to; /* files */
	const char *dockerfile;
	dockerfile_editor *edit;
	void *context;
};

int context_rewrite(const struct context_plan *plan, struct error *error);
/* An archive of just one file, which is executable. */
int context_of_one_file(int to, const char *name, const char *text, struct error *error);
