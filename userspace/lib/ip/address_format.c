/* Addresses as text. */
#include <arpa/inet.h>

#include "ip/address.h"

char *address_format(const uint8_t address[16])
{
	char text[INET6_ADDRSTRLEN];

	if (address_is_ipv4(address))
		return xstrdup(inet_ntop(AF_INET, address + 12, text, sizeof(text)));
	return xstrdup(inet_ntop(AF_INET6, address, text, sizeof(text)));
}

char *endpoint_format(const uint8_t address[16], uint16_t port)
{
	AUTO_FREE char *text = address_format(address);

	return xasprintf(address_is_ipv4(address) ? "%s:%u" : "[%s]:%u", text, port);
}
