/* Addresses of either family, with IPv4 as ::ffff:a.b.c.d. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

struct address {
	uint8_t bytes[16];
};

struct addresses {
	struct address *items;
	size_t count, capacity;
};

bool address_from_text(const char *text, struct address *ret);
struct address address_from_ipv4(const void *four_bytes);
/* Not out on the internet: a local network's, or this machine's own. */
bool address_is_private(const struct address *address);
/* Whether this machine has a route to it. */
bool address_is_routed(const struct address *address);
/* What is handed out for a name that only the upstream proxy can look up. */
struct address address_placeholder(const char *name);
/* Returns the length. */
socklen_t address_to_socket(const struct address *address, uint16_t port,
			    struct sockaddr_storage *ret);
uint16_t socket_address_port(const struct sockaddr_storage *address);
