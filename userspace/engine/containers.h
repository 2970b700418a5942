/* The containers that a sandbox has made. It sees no others. */
#pragma once

#include "engine/session.h"

/* What `inspect` says of it. From then on it is named by its id, which cannot pass to another. */
int container_find(struct session *session, const char *name, json_t **ret);
bool container_is_running(const json_t *container);
