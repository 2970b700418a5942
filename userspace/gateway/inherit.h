/* A sandbox's layers and secrets, which follow from its description and its ancestors'. */
#pragma once

#include "gateway/sandbox.h"

/* Call it once that sandbox has changed or ended: its descendants' layers point into it. */
void inherit_update(struct gateway *gateway, uint32_t handle);
