/* Network destinations as text. */
#pragma once

#include "policy/policy.h"
#include "util/error.h"

/* One "ADDRESS:PORT", "[ADDRESS]:PORT" or "localhost:PORT". */
int endpoint_parse(const char *text, uint8_t ret_address[16], uint16_t *ret_port,
		   struct error *error);
/* "192.0.2.4:22" or "[2001:db8::4]:22". The caller frees it. */
NEVER_NULL char *endpoint_format(const uint8_t address[16], uint16_t port);
