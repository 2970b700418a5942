/* What well-known ports are for. */
#pragma once

#include "rules/policy.h"

enum port_use {
	PORT_FOR_OTHER,
	PORT_FOR_PROXY,
	PORT_FOR_CONTAINERS,
};

/* Only a single port has a use. */
enum port_use port_use_of(struct port_range range);
/* The port to which the program of this name connects by default, or 0 for the web's. */
uint16_t port_of_client(const char *program);
