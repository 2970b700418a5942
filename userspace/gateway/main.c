/* cgfence-gateway: one for each user, started by cgfenced. protocol.h says what it is told. */
#include <malloc.h>
#include <stdio.h>

#include "gateway/link.h"
#include "process/helper_main.h"

int main(UNUSED int argc, char **argv)
{
	static struct gateway *gateway;

	helper_enter(HELPER_GATEWAY, argv);
	struct event_base *base = event_base_new();
	if (!base || event_base_priority_init(base, PRIORITY_COUNT) < 0) {
		fprintf(stderr, "%s: cannot set up the event loop\n", helper_name(HELPER_GATEWAY));
		return EXIT_FAILURE;
	}
	gateway = gateway_new(base);
	link_open(gateway, HELPER_SOCKET_FD);
	malloc_trim(0);
	return event_base_dispatch(base) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
