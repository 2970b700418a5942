/* Requests to the real engine. Each has a connection of its own. */
#pragma once

#include "engine/session.h"

struct hold;

struct call {
	const char *method, *path;
	const struct query *query; /* these three may be NULL */
	const json_t *json;
	const int *archive;       /* a file that is the body */
	bool with_registry_login; /* the client's */
	struct hold *hold;        /* is looked after until the answer is whole */
};

struct reply {
	int status;
	struct buffer body;
};

/* An answer of 400 or more is a failure with the engine's own status and words. */
int engine_exchange(struct session *session, const struct call *call, struct reply *ret);
/* The same, for JSON. `ret` may be NULL. */
int engine_ask(struct session *session, const struct call *call, json_t **ret);
PRINTF_LIKE(4, 5)
int engine_do(struct session *session, json_t **ret, const char *method, const char *format, ...);
/* The client gets the answer as it comes. */
int engine_relay(struct session *session, const struct call *call);
/* Returns the connection once the engine has turned it into a stream, and what came early. */
int engine_upgrade(struct session *session, const struct call *call, struct buffer *ret_early);
/* The same, and joins the client to it. */
int engine_tunnel(struct session *session, const struct call *call);
/* Begins a chunked answer for the client, and hands `take` each line of the engine's. */
int engine_stream(struct session *session, const struct call *call,
		  int (*take)(struct session *session, json_t *line));
