/*
 * A sandbox can run any image, but the names that it gives are kept apart for its project. So it
 * cannot replace, or forestall, an image that the user will run outside.
 */
#pragma once

#include "engine/session.h"

#define OWN_IMAGES "cgfence.invalid/"

/* The name under which the engine knows the project's image of that name. */
NEVER_NULL char *image_own_name(const struct filter *filter, const char *name);
/* The project's, or else the shared one. `ret_name` may be NULL. */
int image_find(struct session *session, const char *name, char **ret_name, json_t **ret);
/* NAME:TAG or NAME@DIGEST from two parameters. NULL, with the error, if that is no name. */
char *image_named_by(struct session *session, const char *name, const char *tag);
