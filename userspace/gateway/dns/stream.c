/* DNS over TCP. The next query is read only when the last reply has left, which bounds a stream. */
#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "gateway/service.h"

#define PATIENCE_SECONDS 10
#define LENGTH_BYTES sizeof(uint16_t)

struct stream {
	LIST_ENTRY(stream) link;
	struct customer *customer;
	struct bufferevent *socket;
	struct orig_dst orig_dst;
};

static void stream_close(struct stream *stream)
{
	lookups_abandon(stream->customer, stream);
	LIST_REMOVE(stream, link);
	stream->customer->stream_count--;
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
	    !lookup_start(stream->customer, &(struct caller){ stream->orig_dst, .stream = stream },
			  bytes + LENGTH_BYTES, length))
		stream_close(stream);
}

static void on_end(struct bufferevent *socket, short what, void *stream)
{
	(void)socket, (void)what;
	stream_close(stream);
}

void stream_open(struct customer *customer, int fd, const struct orig_dst *orig_dst)
{
	const struct timeval patience = { PATIENCE_SECONDS, 0 };
	struct bufferevent *socket =
		customer->stream_count < LIMIT_DNS_CONNECTIONS
			? bufferevent_socket_new(customer->service->base, fd, BEV_OPT_CLOSE_ON_FREE)
			: NULL;

	if (!socket) {
		close_fd(&fd);
		return;
	}
	struct stream *stream = xcalloc(1, sizeof(*stream));
	*stream = (struct stream){ .customer = customer, .socket = socket, .orig_dst = *orig_dst };
	LIST_INSERT_HEAD(&customer->streams, stream, link);
	customer->stream_count++;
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

void streams_close(struct customer *customer)
{
	for (struct stream *stream = LIST_FIRST(&customer->streams), *next; stream; stream = next) {
		next = LIST_NEXT(stream, link);
		stream_close(stream);
	}
}
