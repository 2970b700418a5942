#include "gateway/link.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "gateway/dns/lookup.h"
#include "gateway/settings.h"
#include "process/kinds.h"

/* The lower bound is on denials, so that a flood of them leaves room for lookups. */
#define QUEUED_FOR_DENIALS 512
#define QUEUED_FOR_LEASES 8192

static void queue_lost(struct gateway *gateway)
{
	struct sandbox *sandbox;

	LIST_FOREACH(sandbox, &gateway->sandboxes, siblings) {
		if (!sandbox->lost_denials)
			continue;
		json_t *lost =
			json_pack("{ss sI sI}", "op", "lost", "handle", (json_int_t)sandbox->handle,
				  "count", (json_int_t)sandbox->lost_denials);
		outbox_add(&gateway->link.outbox, (struct message){ .json = lost });
		sandbox->lost_denials = 0;
	}
	gateway->link.has_lost = false;
}

static void flush(struct gateway *gateway)
{
	struct link *link = &gateway->link;
	const int result = outbox_flush(&link->outbox, event_get_fd(link->writable));

	if (link->has_lost && link->outbox.count < QUEUED_FOR_DENIALS)
		queue_lost(gateway);
	/* Draining closes what the caller may be using, so it is left to on_readable(). */
	if (result < 0 && result != -EAGAIN)
		shutdown(event_get_fd(link->writable), SHUT_RDWR);
	else if (link->outbox.count)
		event_add(link->writable, NULL);
}

static void on_writable(UNUSED evutil_socket_t fd, UNUSED short what, void *gateway)
{
	flush(gateway);
}

static void post(struct gateway *gateway, json_t *json)
{
	outbox_add(&gateway->link.outbox, (struct message){ .json = json });
	if (!event_pending(gateway->link.writable, EV_WRITE, NULL))
		flush(gateway);
}

static bool post_for(const struct sandbox *sandbox, const struct orig_dst *orig_dst, json_t *json,
		     size_t most_queued)
{
	struct gateway *gateway = sandbox->gateway;
	AUTO_FREE char *comm = xstrndup(orig_dst->comm, sizeof(orig_dst->comm));

	if (!json || !gateway->link.writable || gateway->link.outbox.count >= most_queued) {
		json_decref(json);
		return false;
	}
	json_object_set_new(json, "handle", json_integer(sandbox->handle));
	json_object_set_new(json, "pid", json_integer(orig_dst->pid));
	json_object_set_new(json, "comm", json_from_bytes(comm));
	post(gateway, json);
	return true;
}

bool link_ask_for_lease(struct sandbox *sandbox, const struct orig_dst *orig_dst, json_t *request)
{
	return post_for(sandbox, orig_dst, request, QUEUED_FOR_LEASES);
}

void link_report_denial(struct sandbox *sandbox, const struct orig_dst *orig_dst, bool audited,
			json_t *facts)
{
	json_t *denial =
		json_pack("{ss sb so}", "op", "denial", "audited", audited, "facts", facts);

	if (post_for(sandbox, orig_dst, denial, QUEUED_FOR_DENIALS))
		return;
	sandbox->lost_denials++;
	sandbox->gateway->link.has_lost = true;
}

void link_report_unreachable(struct sandbox *sandbox, const struct orig_dst *orig_dst,
			     json_t *facts)
{
	post_for(sandbox, orig_dst, json_pack("{ss so}", "op", "unreachable", "facts", facts),
		 QUEUED_FOR_DENIALS);
}

static void take_settings(struct gateway *gateway, struct message *message)
{
	struct error error;

	if (message->fd_count)
		gateway->orig_dsts = TAKE_FD(message->fds[0]);
	if (gateway_read_settings(gateway, message->json, &error) == 0)
		return;
	AUTO_FREE char *text = text_for_terminal(error.text);
	fprintf(stderr, "%s: %s\n", helper_name(HELPER_GATEWAY), text);
	exit(EXIT_FAILURE);
}

static void take_sandbox(struct gateway *gateway, uint32_t handle, struct message *message)
{
	if (sandbox_announce(gateway, handle, message) < 0)
		fprintf(stderr, "%s: cannot read a sandbox's rules, so it gets no names\n",
			helper_name(HELPER_GATEWAY));
}

static void take_end(struct sandbox *sandbox)
{
	struct gateway *gateway = sandbox->gateway;

	if (sandbox->lost_denials)
		queue_lost(gateway);
	sandbox_end(sandbox);
	flush(gateway);
}

static void take_message(struct gateway *gateway, struct message *message)
{
	const char *op = json_get_text(message->json, "op");
	const uint32_t handle = (uint32_t)json_get_integer(message->json, "handle");
	struct sandbox *sandbox = gateway_find_sandbox(gateway, handle);

	if (text_equal(op, "ping"))
		post(gateway, json_pack("{ss}", "op", "pong"));
	else if (text_equal(op, "settings"))
		take_settings(gateway, message);
	else if (text_equal(op, "sandbox"))
		take_sandbox(gateway, handle, message);
	else if (sandbox && text_equal(op, "end"))
		take_end(sandbox);
	else if (sandbox && text_equal(op, "leased"))
		lookup_leased(sandbox, message->json);
}

static void link_close(struct link *link)
{
	int fd = event_get_fd(link->readable);

	event_free(TAKE(link->readable));
	event_free(TAKE(link->writable));
	outbox_done(&link->outbox);
	close_fd(&fd);
}

/* A message that cannot be read may have narrowed a sandbox, so that too is the end. */
static void on_readable(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct gateway *gateway = context;
	AUTO_MESSAGE struct message message = { 0 };
	const int result = message_receive(fd, true, &message);

	if (result == 0) {
		take_message(gateway, &message);
	} else if (result != -EAGAIN) {
		link_close(&gateway->link);
		gateway_drain(gateway);
	}
}

void link_open(struct gateway *gateway, int fd)
{
	struct link *link = &gateway->link;

	link->readable = event_new(gateway->base, fd, EV_READ | EV_PERSIST, on_readable, gateway);
	link->writable = event_new(gateway->base, fd, EV_WRITE, on_writable, gateway);
	event_priority_set(link->readable, PRIORITY_DAEMON);
	event_priority_set(link->writable, PRIORITY_DAEMON);
	event_add(link->readable, NULL);
}
