/* What the engine's filter, the compiler and the gateway agree on about a sandbox's containers. */
#pragma once

#include "rules/policy.h"

/* The origin of the rules for what is a container's own: its root, its volumes and its networks. */
#define CONTAINER_ORIGIN "container"
#define ENGINE_SOCKET "/docker.sock" /* in ${tmp} */
#define ENGINE_LISTENER_FD 3

/* Followed by the sandbox's id. The filter keeps it, and no sandbox can write it. */
#define CONTAINERS_FOLDER "/tmp/cgfence-containers-"
#define CONTAINERS_NAMES "hosts"
#define CONTAINERS_AUTHORITIES "ca.pem"

/* No policy above a container needs to list those. A ceiling does. */
void container_add_own_rules(struct policy *above, const struct policy *container);
bool container_owns_address(const struct policy *container, const uint8_t address[16]);
