/* Events as they happen, across restarts of the daemon. Never waits for long. */
#pragma once

#include "control/client.h"

struct feed {
	const char *socket_path;
	const char *sandbox_id; /* NULL for all */
	json_int_t after;
	void (*take)(json_t *event, void *context); /* or NULL */
	void *context;
	struct client client;
	int64_t due; /* when feed_read() has work though the socket is silent */
	bool ended;  /* the `stop` event has come */
};

/* Connects if that is due, and takes in what has come. */
void feed_read(struct feed *feed);
/* Reads until the sandbox has ended. False if the daemon is away or too slow. */
bool feed_drain(struct feed *feed);
