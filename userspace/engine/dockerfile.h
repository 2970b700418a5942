/*
 * Some instructions have the engine itself fetch from any host. So a Dockerfile is written afresh,
 * an instruction a line, with an id in the place of each image's name. If the engine would have
 * read the original otherwise, that cannot matter.
 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "engine/status.h"

struct dockerfile_plan {
	const json_t *arguments; /* of --build-arg */
	/* Follows each FROM, so that no step is taken from the cache for a build outside. */
	const char *label;
	int (*find_image)(void *context, const char *name, char **ret_id);
	void *context;
};

/* `plan` is a struct dockerfile_plan. Its find_image() has to leave its errors in `error`. */
int dockerfile_rewrite(void *plan, const char *given, struct buffer *ret, struct error *error);
/* Whether an image's ONBUILD instruction surely fetches nothing. */
bool trigger_is_harmless(const char *trigger);
