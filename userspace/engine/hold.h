/*
 * The kernel stops a new container once its mounts are made, and would refuse its command. The
 * engine's answer waits for that, so whoever waits for the answer looks for such a container,
 * and has the daemon make a sandbox of it or kill it.
 */
#pragma once

#include "engine/session.h"

struct hold {
	bool for_builds;
	const char *id;       /* of the one container that is meant, or NULL */
	const char *name;     /* for its sandbox. NULL has it killed */
	struct policy policy; /* without the rules for its mounts */
	struct strlist binds;

	struct strlist seen; /* the inodes of the cgroups that have been dealt with */
	int result;
	struct error error;
};

void hold_look(struct session *session, struct hold *hold);
/* Kills those that have waited too long, since nobody has asked the filter for their start. */
void holds_expire(struct session *session, int seconds);
void hold_done(struct hold *hold);
