/* Events as they happen, across restarts of the daemon. Never waits for long. */
#pragma once

#include "control/client.h"

struct event_stream {
	const char *socket_path;
	const char *sandbox_id; /* NULL for all */
	json_int_t after;
	void (*take)(json_t *event, void *context); /* or NULL */
	void *context;
	struct client client;
	int64_t due; /* when event_stream_read() has work though the socket is silent */
	bool ended;  /* the `stop` event has come */
};

/* Connects if that is due, and takes in what has come. */
void event_stream_read(struct event_stream *stream);
/* Reads until the sandbox has ended. False if the daemon is away or too slow. */
bool event_stream_drain(struct event_stream *stream);
