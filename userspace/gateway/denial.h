/* A refusal, and the facts of it that go to the daemon. protocol.h has their form. */
#pragma once

#include "decide/request.h"
#include "gateway/sandbox.h"

struct gateway_denial {
	const char *op;     /* "connect", "http" or "resolve" */
	const char *target; /* "NAME:PORT", "ADDRESS:PORT" or "POST https://NAME/PATH" */
	const char *host;   /* or NULL */
	uint16_t port;
	const char *message;              /* a whole sentence, safe on a terminal */
	struct request_decision decision; /* all zeroes if the gateway itself refused */
};

void denial_report(struct sandbox *sandbox, const struct orig_dst *orig_dst,
		   const struct gateway_denial *denial);
