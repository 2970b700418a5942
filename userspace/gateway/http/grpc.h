/* The little that the gateway must know of gRPC: where a message ends, and how a call fails. */
#pragma once

#include <stdint.h>

#include "http/message.h"

/* A body of messages, each behind a flag and a length. All zeroes is its start. */
struct grpc_body {
	uint32_t left;
	unsigned prefix_seen;
	bool has_compressed;
};

/* Whether that Content-Type, which may be NULL, has such a body. gRPC-Web and Connect have too. */
bool grpc_is_type(const char *type);
/* Follows the body's next bytes, and says whether they end where a message does. */
bool grpc_follow(struct grpc_body *body, const char *bytes, size_t length);
/* Whether the client would show nothing of an ordinary error's text. */
bool grpc_is_call(const struct http_message *request);
/* A whole response that fails a call, with the nearest thing to `status`. */
void grpc_write_failure(llhttp_status_t status, const char *text, struct buffer *out);
