/* One request being answered. */
#pragma once

#include "cgfenced/api/connection.h"
#include "cgfenced/core/sandbox.h"
#include "control/request.h"

struct call {
	struct daemon *daemon;
	struct connection *connection;
	struct control_request request;
	json_t *reply; /* NULL if it is sent later */
	int reply_fd;
	struct error error;
};

/* The sandbox that the request names, if the caller may see it. From inside, only its own. */
int call_sandbox(struct call *call, struct sandbox **ret);
/* Sends the last line to a connection that was waiting for it, and takes that line over. */
void call_finish(struct connection *waiter, json_t *reply);

int handle_update(struct call *call);
int handle_allow(struct call *call);
int handle_revoke(struct call *call);
int handle_request(struct call *call);
int handle_refuse(struct call *call);
