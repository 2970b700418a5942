/*
 * One non-blocking socket, with TLS or without, and a buffer each way. For an HTTP/2 stream there
 * is no socket: its session fills `in`, empties `out` and sets the flags.
 */
#pragma once

#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdbool.h>

#include "base/buffer.h"

/* Nothing is added to a buffer that holds this much, which is how a slow side slows the other. */
#define CHANNEL_WINDOW ((size_t)64 << 10)

/* All zeroes is closed. */
struct channel {
	int fd;
	struct event *event;
	SSL *tls;
	struct channel **holder; /* where that session keeps the channel, until it closes */
	uint32_t reset_code;     /* with which the stream was cut, or is to be */
	struct buffer in, out;
	bool read_stalled, write_stalled; /* until the next event, which is edge-triggered */
	bool ended;                       /* nothing more will be read */
	bool cut;    /* it ended with an error, or without TLS's close_notify */
	bool ending; /* shut down once `out` is sent */
	bool shut;   /* nothing more can be written */
};

/* Takes over `fd`, even when it fails. */
int channel_open(struct channel *channel, int fd, struct event_base *base, event_callback_fn wake,
		 void *context);
void channel_open_in_memory(struct channel *channel, struct channel **holder);
/* Has the kernel probe a silent peer often enough for a NAT to remember the connection. */
void channel_keep_alive(const struct channel *channel);
void channel_close(struct channel *channel);
void channel_wake(struct channel *channel);
/* These two say whether anything happened. */
bool channel_fill(struct channel *channel);
bool channel_flush(struct channel *channel);
/* Takes over `tls`. What waits in `in` is the start of the handshake. */
int channel_start_tls(struct channel *channel, SSL *tls);
/* 0, -EAGAIN or -EPROTO; after the last, OpenSSL's error queue says why. */
int channel_handshake(struct channel *channel);
/* Ends `to` the way `from` ended, so that a cut stream does not pass for a whole one. */
void channel_end_like(struct channel *to, const struct channel *from);
void channel_move(struct channel *from, struct channel *to, size_t length);

static inline bool channel_is_open(const struct channel *channel)
{
	return channel->event || channel->holder;
}

/* HTTP/2 is spoken only inside TLS. */
static inline bool channel_is_secure(const struct channel *channel)
{
	return channel->tls || channel->holder;
}

static inline bool channel_has_room(const struct channel *channel)
{
	return channel->out.length < CHANNEL_WINDOW;
}
