/*
 * Which of the host's files a container may have mounted. The kernel judges each access by the
 * policy as well, but not by the modes that would stop the user: a container may be root.
 */
#pragma once

#include "engine/session.h"

/* Gives each bind among `mounts` its real source, and makes the mount points that lie in one. */
int binds_settle(struct session *session, json_t *mounts, const struct strlist *other_targets);
