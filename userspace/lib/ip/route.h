/* Which addresses the gateway can reach, and what it hands out in place of one. */
#pragma once

#include "ip/address.h"

/* Whether this machine has a route to it. */
bool address_is_routed(const struct address *address);
/* What is handed out for a name that only the upstream proxy can look up. */
struct address address_placeholder(const char *name);
