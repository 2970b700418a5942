/* Puts a visit to its sandbox's layers, and reports what they object to. */
#pragma once

#include "decide/ruling.h"
#include "gateway/proxy/visit.h"

struct web_refusal {
	char *message;       /* the caller's; NULL if nothing is refused */
	const char *culprit; /* one of `refs`, or NULL */
};

struct scrutiny consent_scrutiny(const struct visit *visit);
/* Judges the visit's name and `request`, which may be NULL, and reports every objection. */
struct web_refusal consent_ask(const struct visit *visit, const struct web_request *request);
/*
 * Reports a refusal of the gateway's own, of a connection unless `op` is "http". `request` may be
 * NULL. Returns the message for the caller to free.
 */
NEVER_NULL PRINTF_LIKE(4, 5) char *consent_object(const struct visit *visit, const char *op,
						  const struct web_request *request,
						  const char *why, ...);
