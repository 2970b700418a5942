/* Network destinations as text. */
#pragma once

#include "rules/hostname.h"

/* One "ADDRESS:PORT", "[ADDRESS]:PORT" or "localhost:PORT". */
int endpoint_parse(const char *text, uint8_t ret_address[16], uint16_t *ret_port,
		   struct error *error);
/* "192.0.2.4:22" or "[2001:db8::4]:22". The caller frees it. */
NEVER_NULL char *endpoint_format(const uint8_t address[16], uint16_t port);

struct address_range {
	uint8_t address[16];
	uint8_t prefix;
};

/* One entry of `network.allow` or `network.deny`: each of its ranges on each of its ports. */
struct destination {
	char name[HOST_PATTERN_SIZE]; /* if it is not empty, there are no ranges */
	struct address_range ranges[2];
	struct port_range ports[2];
	size_t range_count, port_count;
	bool names_ports; /* if not, they are 80 and 443 */
};

int destination_parse(const char *text, struct destination *ret, struct error *error);
/* "8080", "8080-8089" or "*". */
int port_range_parse(const char *text, struct port_range *ret, struct error *error);

bool address_is_ipv4(const uint8_t address[16]);
bool address_within(const uint8_t address[16], const uint8_t network[16], uint8_t prefix);
/* Whether no bit is set past the prefix. */
bool address_is_network(const uint8_t address[16], uint8_t prefix);
/* "192.0.2.4" or "2001:db8::4". The caller frees it. */
NEVER_NULL char *address_format(const uint8_t address[16]);
