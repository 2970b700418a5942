#include "gateway/proxy/tunnel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define PIPE_BYTES (256 << 10)

/* One direction. It has a pipe only while bytes are in it, so an idle tunnel costs two sockets. */
struct flow {
	int pipe[2];
	size_t piped;
};

struct tunnel {
	struct connection_task task;
	struct flow up, down;
	struct mask mask;
	struct frames frames;
};

static bool borrow_pipe(struct gateway *gateway, struct flow *flow)
{
	if (gateway->spare_pipe_count) {
		memcpy(flow->pipe, gateway->spare_pipes[--gateway->spare_pipe_count],
		       sizeof(flow->pipe));
		return true;
	}
	if (pipe2(flow->pipe, O_NONBLOCK | O_CLOEXEC) < 0)
		return false;
	fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
	return true;
}

/* A pipe that still holds one sandbox's bytes is never lent to another. */
static void return_pipe(struct gateway *gateway, struct flow *flow)
{
	if (!flow->piped && gateway->spare_pipe_count < SPARE_PIPES) {
		memcpy(gateway->spare_pipes[gateway->spare_pipe_count++], flow->pipe,
		       sizeof(flow->pipe));
		return;
	}
	close_fd(&flow->pipe[0]);
	close_fd(&flow->pipe[1]);
	flow->piped = 0;
}

static void tunnel_free(struct connection *connection, struct connection_task *task)
{
	struct tunnel *tunnel = (struct tunnel *)task;

	if (tunnel->up.piped)
		return_pipe(connection->sandbox->gateway, &tunnel->up);
	if (tunnel->down.piped)
		return_pipe(connection->sandbox->gateway, &tunnel->down);
	mask_done(&tunnel->mask);
	buffer_done(&tunnel->frames.message);
	free(tunnel);
}

static bool copy(struct channel *from, struct channel *to)
{
	const bool filled = channel_fill(from);

	if (!from->in.length || !channel_has_room(to))
		return filled;
	channel_move(from, to, from->in.length);
	return true;
}

static bool fill_pipe(struct gateway *gateway, struct flow *flow, struct channel *from)
{
	if (from->ended || from->read_stalled)
		return false;
	if (!borrow_pipe(gateway, flow))
		return channel_fill(from);
	const ssize_t length =
		splice(from->fd, NULL, flow->pipe[1], NULL, PIPE_BYTES, SPLICE_F_NONBLOCK);

	if (length > 0) {
		flow->piped = (size_t)length;
		return true;
	}
	from->read_stalled = length < 0 && errno == EAGAIN;
	from->ended = !from->read_stalled;
	return_pipe(gateway, flow);
	return from->ended;
}

static bool drain_pipe(struct gateway *gateway, struct flow *flow, struct channel *to)
{
	if (!flow->piped || to->write_stalled)
		return false;
	const ssize_t length =
		splice(flow->pipe[0], NULL, to->fd, NULL, flow->piped, SPLICE_F_NONBLOCK);

	to->write_stalled = length < 0 && errno == EAGAIN;
	to->shut = length <= 0 && !to->write_stalled;
	if (length > 0)
		flow->piped -= (size_t)length;
	if (!flow->piped || to->shut)
		return_pipe(gateway, flow);
	return !to->write_stalled;
}

static bool end_after(struct channel *from, struct channel *to)
{
	if (!from->ended || to->ending)
		return false;
	channel_end_like(to, from);
	return true;
}

static bool carry(struct gateway *gateway, struct flow *flow, struct channel *from,
		  struct channel *to)
{
	bool moved = false;

	if (to->shut)
		return false;
	if (from->tls || to->tls) {
		moved = copy(from, to);
	} else if (from->in.length) {
		channel_move(from, to, from->in.length);
		moved = true;
	} else if (!to->out.length) {
		moved = !flow->piped && fill_pipe(gateway, flow, from);
		moved |= drain_pipe(gateway, flow, to);
	}
	return (!flow->piped && !from->in.length && end_after(from, to)) || moved;
}

static bool carry_frames(struct tunnel *tunnel, struct channel *from, struct channel *to)
{
	if (to->ending || to->shut || !channel_has_room(to))
		return false;
	const size_t waiting = from->in.length;
	const bool filled = channel_fill(from);

	if (mask_frames(&tunnel->mask, &tunnel->frames, &from->in, &to->out) < 0)
		from->ended = from->cut = true;
	return end_after(from, to) || filled || from->in.length != waiting;
}

static bool relay(struct connection *connection)
{
	struct tunnel *tunnel = (struct tunnel *)connection->task;
	struct gateway *gateway = connection->sandbox->gateway;

	if (connection->client.shut && connection->server.shut)
		return connection_enter(connection, NULL);
	const bool moved = carry(gateway, &tunnel->up, &connection->client, &connection->server);

	if (tunnel->mask.reach)
		return carry_frames(tunnel, &connection->server, &connection->client) || moved;
	return carry(gateway, &tunnel->down, &connection->server, &connection->client) || moved;
}

bool tunnel_begin(struct connection *connection, struct mask *mask)
{
	struct tunnel *tunnel = xcalloc(1, sizeof(*tunnel));

	tunnel->task.free = tunnel_free;
	if (mask)
		SWAP(tunnel->mask, *mask);
	connection_set_task(connection, &tunnel->task);
	return connection_enter(connection, relay);
}
