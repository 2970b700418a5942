/* What a container that is attached needs beside its policy: its image, and the engine's files. */
#pragma once

#include "rules/policy.h"
#include "rules/spec.h"

/*
 * Adds them as flags would. False if the cgroup is no container's, or if `resolved`, the spec's
 * policy, grants any of the image and so has the say.
 */
bool spec_add_container_files(struct policy_spec *spec, const struct policy *resolved, int cgroup);
