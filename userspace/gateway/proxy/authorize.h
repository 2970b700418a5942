/* Checks a connection against its sandbox's layers, and reports what they refuse. */
#pragma once

#include "decide/request.h"
#include "gateway/proxy/connection.h"

struct web_refusal {
	char *message;       /* the caller's; NULL if nothing is refused */
	const char *culprit; /* one of `refs`, or NULL */
};

struct inspection inspection_needed(const struct connection *connection);
/* Judges the connection's name and `request`, which may be NULL, and reports every refusal. */
struct web_refusal authorize(const struct connection *connection,
			     const struct web_request *request);
/*
 * Reports a refusal of the gateway's own, of a connection unless `op` is "http". `request` may be
 * NULL. Returns the message for the caller to free.
 */
NEVER_NULL PRINTF_LIKE(4, 5) char *report_refusal(const struct connection *connection,
						  const char *op, const struct web_request *request,
						  const char *why, ...);
