/*
 * One request and its response. A visit has one at a time: a pipelined request waits unread until
 * the one before is answered. exchange.c judges the request, and forward.c carries it.
 */
#pragma once

#include "gateway/http/push.h"
#include "gateway/http/target.h"
#include "gateway/proxy/consent.h"

struct exchange {
	struct visit_task task;
	struct http_message request, response;
	struct target target;
	struct web_request summary;
	char *url;
	struct scrutiny scrutiny;
	struct push push;
	struct buffer push_report;
	struct mask mask;
	enum framing framing; /* of the response as the client gets it */
	bool begun, holds_push, carries_secret, wants_websocket;
	bool sent, answered, keep_client;
};

/* All of these are for a phase to return. */
bool exchange_begin(struct visit *visit);
/* Answers in the server's place with `text`, which it frees, and closes. */
bool exchange_fail(struct visit *visit, enum http_status status, char *text);
/* The same for a request that cannot be read; `problem` is "its ...". */
bool exchange_reject(struct visit *visit, int code, const char *problem);
bool forward_begin(struct visit *visit);

static inline struct exchange *exchange_of(const struct visit *visit)
{
	return (struct exchange *)visit->task;
}
