/*
 * Each user's cgfence-gateway, which starts when one of their sandboxes first needs it. The daemon
 * never waits for it, and checks all that it says.
 */
#pragma once

#include "cgfenced/core/sandbox.h"

/* For a sandbox that is new, or whose rules have changed. */
void gateway_announce(struct sandbox *sandbox);
void gateway_withdraw(struct sandbox *sandbox);
