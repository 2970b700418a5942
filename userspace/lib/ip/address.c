#include "ip/address.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <string.h>

#include "base/deadline.h"

#define OWN_ADDRESSES_MS 500
#define IPV4(a, b, prefix)                                                                         \
	{                                                                                          \
		{ [10] = 0xff, 0xff, a, b }, 96 + (prefix)                                         \
	}

static const struct address_range private_ranges[] = {
	IPV4(0, 0, 8),      IPV4(10, 0, 8),        IPV4(100, 64, 10),
	IPV4(127, 0, 8),    IPV4(169, 254, 16),    IPV4(172, 16, 12),
	IPV4(192, 168, 16), IPV4(224, 0, 3), /* multicast and broadcast */
	{ { 0 }, 96 },                       /* :: and ::1 */
	{ { 0xfc }, 7 },    { { 0xfe, 0x80 }, 9 }, { { 0xff }, 8 },
};
static const struct address_range nat64 = { { 0, 0x64, 0xff, 0x9b }, 96 };

bool address_is_ipv4(const uint8_t address[16])
{
	static const uint8_t mapped[IPV4_PREFIX / 8] = { [10] = 0xff, 0xff };

	return memcmp(address, mapped, sizeof(mapped)) == 0;
}

void address_keep_prefix(const uint8_t address[16], unsigned prefix, uint8_t ret[16])
{
	for (unsigned i = 0; i < 16; i++) {
		const unsigned bits = prefix > 8 * i ? prefix - 8 * i : 0;

		ret[i] = bits >= 8 ? address[i] : address[i] & (uint8_t)(0xff00U >> bits);
	}
}

bool address_within(const uint8_t address[16], const uint8_t network[16], uint8_t prefix)
{
	uint8_t kept[16];

	address_keep_prefix(address, prefix, kept);
	return memcmp(kept, network, 16) == 0 &&
	       (prefix >= IPV4_PREFIX || !address_is_ipv4(address));
}

struct address address_from_ipv4(const void *four_bytes)
{
	struct address address = { { [10] = 0xff, 0xff } };

	memcpy(address.bytes + 12, four_bytes, 4);
	return address;
}

bool address_from_text(const char *text, struct address *ret)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, ret->bytes) == 1;
	*ret = address_from_ipv4(&ipv4);
	return true;
}

/* If the interfaces cannot be listed, any address may be. */
static bool may_be_own(const struct address *address)
{
	static struct addresses own;
	static int64_t fresh_until;
	struct ifaddrs *list;

	if (deadline_left(fresh_until) == 0) {
		if (getifaddrs(&list) < 0)
			return true;
		own.count = 0;
		for (const struct ifaddrs *each = list; each; each = each->ifa_next) {
			const struct sockaddr_in *ipv4 = (const void *)each->ifa_addr;
			const struct sockaddr_in6 *ipv6 = (const void *)each->ifa_addr;

			if (ipv4 && ipv4->sin_family == AF_INET)
				ARRAY_PUSH(&own, address_from_ipv4(&ipv4->sin_addr));
			else if (ipv6 && ipv6->sin6_family == AF_INET6)
				memcpy(ARRAY_ADD(&own), &ipv6->sin6_addr, sizeof(struct address));
		}
		freeifaddrs(list);
		fresh_until = deadline_in(OWN_ADDRESSES_MS);
	}
	FOR_EACH(each, &own)
		if (memcmp(each, address, sizeof(*each)) == 0)
			return true;
	return false;
}

bool address_is_private(const struct address *address)
{
	const struct address plain = address_within(address->bytes, nat64.address, nat64.prefix)
					     ? address_from_ipv4(address->bytes + 12)
					     : *address;

	for (size_t i = 0; i < COUNT_OF(private_ranges); i++)
		if (address_within(plain.bytes, private_ranges[i].address,
				   private_ranges[i].prefix))
			return true;
	return may_be_own(&plain);
}

socklen_t address_to_socket(const struct address *address, uint16_t port,
			    struct sockaddr_storage *ret)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	const bool is_ipv4 = address_is_ipv4(address->bytes);
	const socklen_t length = is_ipv4 ? sizeof(ipv4) : sizeof(ipv6);

	memcpy(&ipv4.sin_addr, address->bytes + 12, sizeof(ipv4.sin_addr));
	memcpy(&ipv6.sin6_addr, address->bytes, sizeof(ipv6.sin6_addr));
	memcpy(ret, is_ipv4 ? (const void *)&ipv4 : &ipv6, length);
	return length;
}

uint16_t socket_address_port(const struct sockaddr_storage *address)
{
	struct sockaddr_in start; /* both families have the port in the same place */

	memcpy(&start, address, sizeof(start));
	return ntohs(start.sin_port);
}
