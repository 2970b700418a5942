/*
 * An engine may ignore the cgroup that it is given, or run containers on another kernel. So before
 * a sandbox's first container or build, it is asked for one with nothing to run, which must be
 * held.
 */
#pragma once

#include "engine/session.h"

int proof_for_containers(struct session *session);
int proof_for_builds(struct session *session);
