/* The engine itself talks to registries, so the filter holds it to the sandbox's hosts. */
#pragma once

#include "engine/session.h"

/* The `text` of the rules by which a sandbox reaches its containers' published ports. */
#define PUBLISHED_PORT_RULE "a published port"

/* For a build. Returns once the image is there. */
int registry_pull(struct session *session, const char *name);
