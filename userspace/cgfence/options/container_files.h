/* What a container that is attached needs beside its policy: its image, and the engine's files. */
#pragma once

#include "rules/spec.h"

/* Adds them as flags would. False if the cgroup is no container's. */
bool spec_add_container_files(struct policy_spec *spec, int cgroup);
