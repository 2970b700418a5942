#include "kernel/listeners.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "ip/address.h"

/* Above the ports that the kernel hands out, so that many sandboxes do not use those up. */
#define FIRST_LISTENER_PORT 61100
#define LISTENER_BACKLOG 1024

static int bind_to(int fd, const struct address *address, uint16_t port)
{
	struct sockaddr_storage place;
	const socklen_t length = address_to_socket(address, port, &place);

	return bind(fd, (const struct sockaddr *)&place, length);
}

static int get_cookie(int fd, int option, __u64 *ret)
{
	return getsockopt(fd, SOL_SOCKET, option, ret, &(socklen_t){ sizeof(*ret) });
}

/* The filter is on before the socket has a port. Anyone may hold the usual port already. */
static int open_listener(const struct dns_maps *maps, enum listener listener,
			 struct listeners *listeners)
{
	const bool is_tcp = listener >= LISTENER_TCP4,
		   is_ipv6 = listener == LISTENER_OF(is_tcp, true);
	struct sockaddr_storage place = { 0 };
	struct address loopback;
	AUTO_CLOSE int fd =
		socket(is_ipv6 ? AF_INET6 : AF_INET,
		       (is_tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	address_from_text(is_ipv6 ? "::1" : "127.0.0.1", &loopback);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &maps->filter, sizeof(int)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ is_tcp }, sizeof(int)) < 0 ||
	    (bind_to(fd, &loopback, FIRST_LISTENER_PORT + SLOT_OF(listeners->handle)) < 0 &&
	     bind_to(fd, &loopback, 0) < 0) ||
	    (is_tcp && listen(fd, LISTENER_BACKLOG) < 0) ||
	    getsockname(fd, (struct sockaddr *)&place, &(socklen_t){ sizeof(place) }) < 0 ||
	    get_cookie(fd, SO_COOKIE, &listeners->cookies[listener]) < 0 ||
	    get_cookie(fd, SO_NETNS_COOKIE, &listeners->network) < 0)
		return -errno;
	listeners->ports[listener] = socket_address_port(&place);
	return TAKE_FD(fd);
}

/* Without its listener, a family's web and DNS traffic finds no socket of that cookie, and fails.
 */
int listeners_open(const struct dns_maps *maps, uint32_t handle, int ret[static LISTENER_COUNT])
{
	struct listeners listeners = { .handle = handle };
	int result = 0;

	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++) {
		listeners.ports[listener] = FIRST_LISTENER_PORT + SLOT_OF(handle);
		const int fd = open_listener(maps, listener, &listeners);

		if (fd < 0 && (listener == LISTENER_UDP4 || listener == LISTENER_TCP4))
			result = fd;
		ret[listener] = fd < 0 ? -1 : fd;
	}
	maps->listeners[SLOT_OF(handle)] = listeners;
	return result;
}

static struct resolved_key key_of(uint32_t handle, const uint8_t address[16])
{
	struct resolved_key key = { .handle = handle };

	memcpy(key.address, address, sizeof(key.address));
	return key;
}

struct resolved resolved_get(const struct dns_maps *maps, uint32_t handle,
			     const uint8_t address[16])
{
	const struct resolved_key key = key_of(handle, address);
	struct resolved ports = { 0 };

	bpf_map_lookup_elem(maps->resolved, &key, &ports);
	return ports;
}

int resolved_set(const struct dns_maps *maps, uint32_t handle, const uint8_t address[16],
		 const struct resolved *ports)
{
	const struct resolved_key key = key_of(handle, address);

	return ports ? bpf_map_update_elem(maps->resolved, &key, ports, BPF_ANY)
		     : bpf_map_delete_elem(maps->resolved, &key);
}
