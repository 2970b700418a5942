/* cgfence-gateway: started by cgfenced, and gives up root before it reads a byte. */
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "resolver/service.h"
#include "util/footprint.h"
#include "util/identity.h"
#include "util/text.h"

static int obey(struct service *service, struct parcel *parcel, struct error *error)
{
	const char *op = json_get_text(parcel->json, "op");
	const uint32_t handle = (uint32_t)json_get_integer(parcel->json, "handle");
	struct customer **customer = &service->customers[SLOT_OF(handle) % SLOT_COUNT];

	if (text_equal(op, "settings")) {
		service->arrivals = TAKE_FD(parcel->fds[0]);
		return web_configure(service, parcel->json, error);
	}
	if (text_equal(op, "sandbox") && customer_update(service, handle, parcel) < 0)
		fputs(GATEWAY_PROGRAM ": cannot read a sandbox's rules, so it gets no names\n",
		      stderr);
	if (!*customer || (*customer)->handle != handle)
		return 0;
	if (text_equal(op, "end"))
		customer_free(customer);
	else if (text_equal(op, "leased"))
		lookup_leased(*customer, parcel->json);
	return 0;
}

static _Noreturn void give_up(const struct error *error)
{
	AUTO_FREE char *text = text_for_terminal(error->text);

	fprintf(stderr, GATEWAY_PROGRAM ": %s\n", text);
	exit(EXIT_FAILURE);
}

static void on_line(evutil_socket_t fd, short what, void *context)
{
	struct service *service = context;
	AUTO_PARCEL struct parcel parcel = { 0 };
	struct error error;
	const int result = parcel_receive(fd, true, &parcel);

	(void)what;
	if (result < 0 && result != -EAGAIN)
		event_base_loopbreak(service->base);
	if (result == 0 && obey(service, &parcel, &error) < 0)
		give_up(&error);
}

int main(void)
{
	static struct service service;
	struct error error;
	int type = 0;

	if (getsockopt(GATEWAY_LINE_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) ||
	    type != SOCK_SEQPACKET) {
		fputs(GATEWAY_PROGRAM " is a part of cgfenced, which starts it.\n", stderr);
		return 2;
	}
	prctl(PR_SET_NAME, GATEWAY_PROGRAM);
	if (become_service(&error) < 0)
		give_up(&error);
	service.base = service.upstream.base = event_base_new();
	if (!service.base || event_base_priority_init(service.base, URGENCY_COUNT) < 0)
		give_up(&(struct error){ "cannot set up the event loop" });
	service.gateway = gateway_new(service.base);
	struct event *line =
		event_new(service.base, GATEWAY_LINE_FD, EV_READ | EV_PERSIST, on_line, &service);
	event_priority_set(line, URGENCY_DAEMON);
	event_add(line, NULL);
	footprint_shrink();
	return event_base_dispatch(service.base) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
