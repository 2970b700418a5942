/* Addresses of either family, with IPv4 as ::ffff:a.b.c.d. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#include "base/memory.h"

#define IPV4_PREFIX 96

struct address {
	uint8_t bytes[16];
};

struct addresses {
	struct address *items;
	size_t count, capacity;
};

struct address_range {
	uint8_t address[16];
	uint8_t prefix;
};

bool address_is_ipv4(const uint8_t address[16]);
void address_keep_prefix(const uint8_t address[16], unsigned prefix, uint8_t ret[16]);
bool address_within(const uint8_t address[16], const uint8_t network[16], uint8_t prefix);
/* "192.0.2.4" or "2001:db8::4". The caller frees it. */
NEVER_NULL char *address_format(const uint8_t address[16]);
/* "192.0.2.4:22" or "[2001:db8::4]:22". The caller frees it. */
NEVER_NULL char *endpoint_format(const uint8_t address[16], uint16_t port);

bool address_from_text(const char *text, struct address *ret);
struct address address_from_ipv4(const void *four_bytes);
/* Not out on the internet: a local network's, or this machine's own. */
bool address_is_private(const struct address *address);
/* Returns the length. */
socklen_t address_to_socket(const struct address *address, uint16_t port,
			    struct sockaddr_storage *ret);
uint16_t socket_address_port(const struct sockaddr_storage *address);
