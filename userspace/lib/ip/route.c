#include "ip/route.h"

#define DISCARD_PORT 9

/* Connecting a UDP socket sends nothing. */
bool address_is_routed(const struct address *address)
{
	struct sockaddr_storage to;
	const socklen_t length = address_to_socket(address, DISCARD_PORT, &to);
	AUTO_CLOSE int fd = socket(to.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && connect(fd, (const struct sockaddr *)&to, length) == 0;
}

/* In 198.18.0.0/16, which no site uses. Names may share one, as they do real addresses. */
struct address address_placeholder(const char *name)
{
	uint32_t hash = 0;

	while (*name)
		hash = hash * 31 + (unsigned char)*name++;
	return address_from_ipv4((uint8_t[]){ 198, 18, (uint8_t)(hash / 254), hash % 254 + 1 });
}
