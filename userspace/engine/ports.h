/* Published ports: where they listen, and the sandbox's own way to them. */
#pragma once

#include "engine/session.h"

/* Keeps a new container's on loopback, unless `listen` names them. */
int ports_settle(struct session *session, json_t *spec, const json_t *image);
/* Grants the sandbox those of a running container. Appends the grants' ids. */
void ports_open(struct session *session, const json_t *container, struct strlist *grants);
void ports_close(struct session *session, const struct strlist *grants);
