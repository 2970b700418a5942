#include "gateway/listeners.h"

#include <errno.h>

#include "gateway/dns/lookup.h"
#include "gateway/dns/stream.h"
#include "gateway/orig_dst.h"
#include "gateway/proxy/accept.h"

/* Then the other sandboxes have their turn. */
#define CALLS_PER_TURN 8
#define ACCEPT_PAUSE_US 100000
#define REFUSAL_PAUSE_US 100000

static struct orig_dst_key key_of(const struct sandbox *sandbox, enum listener listener,
				  const struct sockaddr_storage *from)
{
	return (struct orig_dst_key){ sandbox->handle, listener,
				      orig_dst_port(listener, socket_address_port(from)) };
}

static bool take_datagram(struct sandbox *sandbox, enum listener listener, int fd)
{
	struct dns_client client = { .listener = listener,
				     .address_length = sizeof(client.address) };
	uint8_t bytes[DNS_QUERY_BYTES + 1];
	const ssize_t length = recvfrom(fd, bytes, sizeof(bytes), MSG_DONTWAIT,
					(struct sockaddr *)&client.address, &client.address_length);

	if (length < 0)
		return false;
	const struct orig_dst_key key = key_of(sandbox, listener, &client.address);
	orig_dst_find(sandbox->gateway, &key, &client.orig_dst);
	lookup_start(sandbox, &client, bytes, (size_t)length);
	return quota_takes_datagrams(sandbox->quota);
}

static void resume_accepting(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	const struct sandbox *sandbox = context;

	for (enum listener listener = LISTENER_TCP4; listener <= LISTENER_TCP6; listener++)
		if (sandbox->listeners[listener])
			event_add(sandbox->listeners[listener], NULL);
}

/* A connection that cannot be accepted stays queued, and would wake the loop again at once. */
static void pause_accepting(struct sandbox *sandbox, enum listener listener)
{
	if (!sandbox->accept_timer)
		sandbox->accept_timer =
			evtimer_new(sandbox->gateway->base, resume_accepting, sandbox);
	event_del(sandbox->listeners[listener]);
	evtimer_add(sandbox->accept_timer, &((struct timeval){ 0, ACCEPT_PAUSE_US }));
}

static bool take_connection(struct sandbox *sandbox, enum listener listener, int listening)
{
	struct sockaddr_storage from = { 0 };
	struct orig_dst orig_dst;
	AUTO_CLOSE int fd = accept4(listening, (struct sockaddr *)&from,
				    &(socklen_t){ sizeof(from) }, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
		pause_accepting(sandbox, listener);
	const struct orig_dst_key key = key_of(sandbox, listener, &from);
	if (fd < 0 || !orig_dst_find(sandbox->gateway, &key, &orig_dst))
		return false;
	if (orig_dst.destination.port == PORT_DNS)
		stream_open(sandbox, TAKE_FD(fd), &orig_dst);
	else
		connection_accept(sandbox, TAKE_FD(fd), &orig_dst);
	return true;
}

static void on_listener(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct sandbox *sandbox = context;
	enum listener listener = 0;
	bool more = true;

	while (!sandbox->listeners[listener] || event_get_fd(sandbox->listeners[listener]) != fd)
		listener++;
	for (int i = 0; more && i < CALLS_PER_TURN; i++) {
		if (listener >= LISTENER_TCP4)
			more = take_connection(sandbox, listener, fd);
		else
			more = take_datagram(sandbox, listener, fd);
	}
}

static void pace(const struct sandbox *sandbox)
{
	for (enum listener listener = LISTENER_UDP4; listener <= LISTENER_UDP6; listener++) {
		if (!sandbox->listeners[listener])
			continue;
		if (quota_takes_datagrams(sandbox->quota))
			event_add(sandbox->listeners[listener], NULL);
		else
			event_del(sandbox->listeners[listener]);
	}
}

void listeners_pace(const struct quota *quota)
{
	const struct sandbox *sandbox;

	LIST_FOREACH(sandbox, &quota->gateway->sandboxes, siblings)
		if (sandbox->quota == quota)
			pace(sandbox);
}

static void resume_datagrams(evutil_socket_t fd, short what, void *quota);

static void pause_datagrams(struct quota *quota)
{
	if (!quota->resume_timer)
		quota->resume_timer = evtimer_new(quota->gateway->base, resume_datagrams, quota);
	if (!evtimer_pending(quota->resume_timer, NULL))
		evtimer_add(quota->resume_timer, &((struct timeval){ 0, REFUSAL_PAUSE_US }));
	listeners_pace(quota);
}

static void resume_datagrams(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct quota *quota = context;

	if (quota_is_paused(quota))
		pause_datagrams(quota);
	else
		listeners_pace(quota);
}

void listeners_charge_refusal(struct quota *quota)
{
	quota_charge_refusal(quota);
	if (quota_is_paused(quota))
		pause_datagrams(quota);
}

void listeners_add(struct sandbox *sandbox, enum listener listener, int fd)
{
	if (sandbox->listeners[listener]) {
		close_fd(&fd);
		return;
	}
	sandbox->listeners[listener] =
		event_new(sandbox->gateway->base, fd, EV_READ | EV_PERSIST, on_listener, sandbox);
	event_add(sandbox->listeners[listener], NULL);
	pace(sandbox);
}

void listeners_close(struct sandbox *sandbox)
{
	streams_close(sandbox);
	lookups_abandon(sandbox, NULL);
	if (sandbox->accept_timer)
		event_free(TAKE(sandbox->accept_timer));
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++) {
		if (!sandbox->listeners[listener])
			continue;
		int fd = event_get_fd(sandbox->listeners[listener]);
		event_free(TAKE(sandbox->listeners[listener]));
		close_fd(&fd);
	}
}
