/* One request being answered. */
#pragma once

#include "control/request.h"
#include "daemon/connection.h"
#include "daemon/sandbox.h"

struct exchange {
	struct daemon *daemon;
	struct connection *connection;
	struct control_request request;
	json_t *reply; /* NULL if it is sent later */
	int reply_fd;
	struct error error;
};

/* The sandbox that the request names, if the caller may see it. From inside, only its own. */
int exchange_sandbox(struct exchange *exchange, struct sandbox **ret);
/* Sends the last line to a connection that was waiting for it, and takes that line over. */
void exchange_finish(struct connection *waiter, json_t *reply);

int handle_update(struct exchange *exchange);
int handle_allow(struct exchange *exchange);
int handle_revoke(struct exchange *exchange);
int handle_request(struct exchange *exchange);
int handle_refuse(struct exchange *exchange);
