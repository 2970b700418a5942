/*
 * One request being answered. Its handler may return -EINPROGRESS, and is then called again when
 * the daemon next wakes.
 */
#pragma once

#include "cgfenced/api/connection.h"
#include "control/request.h"

struct call {
	struct daemon *daemon;
	struct connection *connection;
	struct control_request request;
	json_t *reply;
	int reply_fd;
	struct error error;

	bool was_deferred;
	uint64_t awaited;      /* a sandbox's handle, or how many denials had been taken */
	struct job *job;       /* that it waits for */
	struct change *change; /* the same */
	int result;            /* of either */
	struct admission *admission;
	char *request_id; /* of what a sandbox has asked a person for */
};

/* The sandbox that the request names, if the caller may see it. From inside, only its own. */
int call_sandbox(struct call *call, struct sandbox **ret);
bool call_may_see(const struct call *call, const struct sandbox *sandbox);
