/* A sandbox's containers are only on networks of its own, where no other container is. */
#pragma once

#include "engine/session.h"

/* What `inspect` says of it. "default" and "bridge" are a network that is made on first use. */
int network_find(struct session *session, const char *name, json_t **ret);
/* Gives a new container's NetworkMode and endpoints the real names. */
int networks_settle(struct session *session, json_t *spec);
