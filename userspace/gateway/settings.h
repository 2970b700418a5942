/* The daemon's `settings` message, and the upstream proxy that it names. */
#pragma once

#include "gateway/gateway.h"

int gateway_read_settings(struct gateway *gateway, json_t *settings, struct error *error);
bool gateway_is_proxied(const struct gateway *gateway, const char *name);
