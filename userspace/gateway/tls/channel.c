#include "gateway/tls/channel.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>

#define KEEP_ALIVE_SECONDS 30

int channel_open(struct channel *channel, int fd, struct event_base *base, event_callback_fn wake,
		 void *context)
{
	const int on = 1;

	*channel = (struct channel){ .fd = fd };
	/* Each end has gathered its small writes already. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	channel->event =
		event_new(base, fd, EV_READ | EV_WRITE | EV_ET | EV_PERSIST, wake, context);
	if (!channel->event) {
		close_fd(&channel->fd);
		return -ENOMEM;
	}
	if (evutil_make_socket_nonblocking(fd) == 0 && event_add(channel->event, NULL) == 0)
		return 0;
	channel_close(channel);
	return -EIO;
}

void channel_open_in_memory(struct channel *channel, struct channel **holder)
{
	*channel = (struct channel){ .fd = -1, .holder = holder };
	*holder = channel;
}

void channel_keep_alive(const struct channel *channel)
{
	const int on = 1, seconds = KEEP_ALIVE_SECONDS;

	setsockopt(channel->fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(channel->fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
	setsockopt(channel->fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

void channel_close(struct channel *channel)
{
	if (!channel_is_open(channel))
		return;
	if (channel->holder)
		*channel->holder = NULL;
	else
		event_free(channel->event);
	SSL_free(channel->tls);
	close_fd(&channel->fd);
	buffer_done(&channel->in);
	buffer_done(&channel->out);
	*channel = (struct channel){ 0 };
}

void channel_wake(struct channel *channel)
{
	channel->read_stalled = channel->write_stalled = false;
}

/* OpenSSL's result as read() would give it, with a negative errno. */
static int tls_result(struct channel *channel, int result)
{
	if (result > 0)
		return result;
	switch (SSL_get_error(channel->tls, result)) {
	case SSL_ERROR_WANT_READ:
	case SSL_ERROR_WANT_WRITE:
		return -EAGAIN;
	case SSL_ERROR_ZERO_RETURN:
		return 0;
	default:
		SSL_set_quiet_shutdown(channel->tls, 1);
		return -EPROTO;
	}
}

/* Once OpenSSL has used up the bytes that were read before it started, it reads the socket. */
static bool switch_to_socket(struct channel *channel)
{
	BIO *socket = SSL_get_wbio(channel->tls), *source = SSL_get_rbio(channel->tls);

	if (source == socket || BIO_ctrl_pending(source) || !BIO_up_ref(socket))
		return false;
	SSL_set0_rbio(channel->tls, socket);
	return true;
}

static ssize_t receive(struct channel *channel, char *bytes, size_t size)
{
	if (channel->tls) {
		int result;

		do {
			ERR_clear_error();
			result = tls_result(channel, SSL_read(channel->tls, bytes, (int)size));
		} while (result == -EAGAIN && switch_to_socket(channel));
		return result;
	}
	const ssize_t length = recv(channel->fd, bytes, size, 0);
	return length < 0 ? -errno : length;
}

static ssize_t transmit(struct channel *channel, const char *bytes, size_t size)
{
	if (channel->tls) {
		ERR_clear_error();
		return tls_result(channel, SSL_write(channel->tls, bytes, (int)size));
	}
	const ssize_t length = send(channel->fd, bytes, size, MSG_NOSIGNAL);
	return length < 0 ? -errno : length;
}

bool channel_fill(struct channel *channel)
{
	char bytes[CHANNEL_WINDOW];
	bool moved = false;

	while (channel->event && !channel->ended && !channel->read_stalled &&
	       channel->in.length < CHANNEL_WINDOW) {
		const ssize_t length = receive(channel, bytes, CHANNEL_WINDOW - channel->in.length);

		if (length == -EAGAIN) {
			channel->read_stalled = true;
			break;
		}
		if (length > 0)
			buffer_add(&channel->in, bytes, (size_t)length);
		channel->ended = length <= 0;
		channel->cut = length < 0;
		moved = true;
	}
	return moved;
}

static bool shut_down(struct channel *channel)
{
	if (channel->tls && SSL_is_init_finished(channel->tls)) {
		ERR_clear_error();
		const int result = SSL_shutdown(channel->tls);

		if (result < 0 && tls_result(channel, result) == -EAGAIN) {
			channel->write_stalled = true;
			return false;
		}
	}
	shutdown(channel->fd, SHUT_WR);
	channel->shut = true;
	return true;
}

bool channel_flush(struct channel *channel)
{
	struct buffer *out = &channel->out;
	size_t sent = 0;

	while (channel->event && sent < out->length && !channel->shut && !channel->write_stalled) {
		const ssize_t length = transmit(channel, out->data + sent, out->length - sent);

		if (length > 0)
			sent += (size_t)length;
		else if (length == -EAGAIN)
			channel->write_stalled = true;
		else
			channel->shut = true;
	}
	/* A peer that has stopped listening may still have an answer on its way. */
	if (channel->shut)
		sent = out->length;
	if (sent)
		buffer_drop_front(out, sent);
	if (channel->event && channel->ending && !channel->shut && !channel->write_stalled)
		return shut_down(channel) || sent;
	return sent;
}

int channel_start_tls(struct channel *channel, SSL *tls)
{
	BIO *early = BIO_new(BIO_s_mem()), *socket = BIO_new_socket(channel->fd, BIO_NOCLOSE);
	const int length = (int)channel->in.length;

	if (!tls || !early || !socket ||
	    (length && BIO_write(early, channel->in.data, length) != length)) {
		BIO_free(early);
		BIO_free(socket);
		SSL_free(tls);
		return -ENOMEM;
	}
	SSL_set_bio(tls, early, socket);
	buffer_done(&channel->in);
	channel->tls = tls;
	channel->ended = false;
	channel_wake(channel);
	return 0;
}

int channel_handshake(struct channel *channel)
{
	int result;

	do {
		ERR_clear_error();
		result = tls_result(channel, SSL_do_handshake(channel->tls));
	} while (result == -EAGAIN && switch_to_socket(channel));
	return result > 0 ? 0 : result ?: -EPROTO;
}

void channel_end_like(struct channel *to, const struct channel *from)
{
	if (to->tls && from->cut)
		SSL_set_quiet_shutdown(to->tls, 1);
	to->ending = true;
}

void channel_move(struct channel *from, struct channel *to, size_t length)
{
	if (!length)
		return;
	buffer_add(&to->out, from->in.data, length);
	buffer_drop_front(&from->in, length);
}
