/*
 * One request and its response. A connection has one at a time: a pipelined request waits unread
 * until the one before is answered. transaction.c judges the request, and forward.c carries it.
 * An HTTP/2 stream is such a connection too, for one request.
 */
#pragma once

#include "gateway/http/grpc.h"
#include "gateway/http/push.h"
#include "gateway/http/target.h"
#include "gateway/proxy/authorize.h"

struct http_transaction {
	struct connection_task task;
	struct http_message request, response;
	struct target target;
	struct web_request summary;
	char *url;
	struct inspection inspection;
	struct push push;
	struct buffer push_report;
	struct strlist mutations;
	struct mask mask;
	struct grpc_body messages;
	enum framing framing; /* of the response as the client gets it */
	bool begun, holds_push, carries_secret, wants_websocket;
	bool sent, answered, keep_client;
};

/* All of these are for a phase to return. */
bool transaction_begin(struct connection *connection);
/* Answers in the server's place, and closes. */
bool transaction_answer(struct connection *connection, llhttp_status_t status, const char *type,
			const char *body);
/* The same with `text`, which it frees. */
bool transaction_fail(struct connection *connection, llhttp_status_t status, char *text);
/* For a request that cannot be read; `problem` is "its ...". */
bool transaction_reject(struct connection *connection, int code, const char *problem);
bool forward_begin(struct connection *connection);

static inline struct http_transaction *transaction_of(const struct connection *connection)
{
	return (struct http_transaction *)connection->task;
}
