/* One sandbox's events as they happen, across restarts of the daemon. Never waits for long. */
#pragma once

#include "control/client.h"
#include "run/notices.h"

struct feed {
	const char *socket_path;
	const char *sandbox_id;
	json_int_t after;
	struct notices *notices; /* or NULL */
	struct client client;
	int64_t due; /* when feed_read() has work though the socket is silent */
	bool ended;  /* the `stop` event has come */
};

/* Connects if that is due, and takes in what has come. */
void feed_read(struct feed *feed);
/* Reads until the sandbox has ended. False if the daemon is away or too slow. */
bool feed_drain(struct feed *feed);
