/* cgfence-gateway: started by cgfenced, and gives up root before it reads a byte. */
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/footprint.h"
#include "base/text.h"
#include "gateway/service.h"
#include "process/identity.h"

static int obey(struct service *service, struct message *message, struct error *error)
{
	const char *op = json_get_text(message->json, "op");
	const uint32_t handle = (uint32_t)json_get_integer(message->json, "handle");
	struct customer **customer = &service->customers[SLOT_OF(handle) % SLOT_COUNT];

	if (text_equal(op, "settings")) {
		service->orig_dsts = TAKE_FD(message->fds[0]);
		return web_configure(service, message->json, error);
	}
	if (text_equal(op, "sandbox") && customer_update(service, handle, message) < 0)
		fputs(GATEWAY_PROGRAM ": cannot read a sandbox's rules, so it gets no names\n",
		      stderr);
	if (!*customer || (*customer)->handle != handle)
		return 0;
	if (text_equal(op, "end"))
		customer_free(customer);
	else if (text_equal(op, "leased"))
		lookup_leased(*customer, message->json);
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
	AUTO_MESSAGE struct message message = { 0 };
	struct error error;
	const int result = message_receive(fd, true, &message);

	(void)what;
	if (result < 0 && result != -EAGAIN)
		event_base_loopbreak(service->base);
	if (result == 0 && obey(service, &message, &error) < 0)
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
