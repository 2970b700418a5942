/* Network destinations as text. */
#pragma once

#include "ip/address.h"
#include "rules/hostname.h"

/* One "ADDRESS:PORT", "[ADDRESS]:PORT" or "localhost:PORT". */
int endpoint_parse(const char *text, uint8_t ret_address[16], uint16_t *ret_port,
		   struct error *error);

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

/* Whether no bit is set past the prefix. */
bool address_is_network(const uint8_t address[16], uint8_t prefix);
