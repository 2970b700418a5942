/* What a container may be, as far as that shows without the policy or the engine. */
#pragma once

#include "engine/members.h"

extern const struct members container_members, endpoint_members;

/*
 * Checks what members_take() has left of a request to create one, and rewrites it in place.
 * Afterwards HostConfig has all binds and volumes in `Mounts`, and `PortBindings` is in one form.
 * A bind whose source may have to be made has MAKES_SOURCE, which is not for the engine.
 */
int spec_check(json_t *spec, struct error *error);

#define MAKES_SOURCE "MakesSource"
