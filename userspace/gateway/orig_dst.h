/* The kernel's note of where a redirected packet was aimed, and by whom. */
#pragma once

#include "gateway/gateway.h"

/* False if there is none. */
bool orig_dst_find(const struct gateway *gateway, const struct orig_dst_key *key,
		   struct orig_dst *ret);
