#include "gateway/dns/stream.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "gateway/denial.h"
#include "gateway/dns/lookup.h"

#define PATIENCE_SECONDS 10
#define LENGTH_BYTES sizeof(uint16_t)

struct stream {
	LIST_ENTRY(stream) link;
	struct sandbox *sandbox;
	struct bufferevent *socket;
	struct orig_dst orig_dst;
};

static void stream_close(struct stream *stream)
{
	lookups_abandon(stream->sandbox, stream);
	LIST_REMOVE(stream, link);
	stream->sandbox->quota->used[QUOTA_DNS_STREAMS]--;
	bufferevent_free(stream->socket);
	free(stream);
}

static void take_query(struct bufferevent *socket, void *context)
{
	struct stream *stream = context;
	struct evbuffer *input = bufferevent_get_input(socket);
	uint8_t bytes[LENGTH_BYTES + DNS_QUERY_BYTES];
	uint16_t announced = 0;

	evbuffer_copyout(input, &announced, LENGTH_BYTES);
	const size_t length = ntohs(announced);
	if (length <= DNS_QUERY_BYTES && evbuffer_get_length(input) < LENGTH_BYTES + length) {
		bufferevent_enable(socket, EV_READ);
		return;
	}
	bufferevent_disable(socket, EV_READ);
	if (length > DNS_QUERY_BYTES || evbuffer_remove(input, bytes, LENGTH_BYTES + length) < 0 ||
	    !lookup_start(stream->sandbox,
			  &(struct dns_client){ stream->orig_dst, .stream = stream },
			  bytes + LENGTH_BYTES, length))
		stream_close(stream);
}

static void on_end(UNUSED struct bufferevent *socket, UNUSED short what, void *stream)
{
	stream_close(stream);
}

static void report_limit(struct sandbox *sandbox, const struct orig_dst *orig_dst)
{
	AUTO_FREE char *target =
		endpoint_format((const uint8_t *)orig_dst->destination.address, PORT_DNS);
	AUTO_FREE char *message =
		xasprintf("Blocked: connecting to %s, because too many DNS connections are open: "
			  "the limit is %d " QUOTA_OF_SANDBOX ".",
			  target, LIMIT_DNS_CONNECTIONS);

	denial_report(
		sandbox, orig_dst,
		&(struct gateway_denial){
			.op = "connect", .target = target, .port = PORT_DNS, .message = message });
}

void stream_open(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst)
{
	const struct timeval patience = { PATIENCE_SECONDS, 0 };

	if (!quota_has_room(sandbox->quota, QUOTA_DNS_STREAMS)) {
		report_limit(sandbox, orig_dst);
		close_fd(&fd);
		return;
	}
	struct bufferevent *socket =
		bufferevent_socket_new(sandbox->gateway->base, fd, BEV_OPT_CLOSE_ON_FREE);

	if (!socket) {
		close_fd(&fd);
		return;
	}
	struct stream *stream = xcalloc(1, sizeof(*stream));
	*stream = (struct stream){ .sandbox = sandbox, .socket = socket, .orig_dst = *orig_dst };
	LIST_INSERT_HEAD(&sandbox->streams, stream, link);
	sandbox->quota->used[QUOTA_DNS_STREAMS]++;
	bufferevent_setcb(socket, take_query, take_query, on_end, stream);
	bufferevent_set_timeouts(socket, &patience, &patience);
	bufferevent_enable(socket, EV_READ);
}

void stream_reply(struct stream *stream, const struct buffer *reply)
{
	bufferevent_write(stream->socket, &(uint16_t){ htons((uint16_t)reply->length) },
			  LENGTH_BYTES);
	bufferevent_write(stream->socket, buffer_text(reply), reply->length);
}

void streams_close(struct sandbox *sandbox)
{
	for (struct stream *stream = LIST_FIRST(&sandbox->streams), *next; stream; stream = next) {
		next = LIST_NEXT(stream, link);
		stream_close(stream);
	}
}
