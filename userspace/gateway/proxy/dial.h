/* Reaching the server of a visit, directly or through the upstream proxy. */
#pragma once

#include "gateway/proxy/visit.h"

enum dial_kind {
	DIAL_STREAM,   /* for the client's own bytes */
	DIAL_HTTP,     /* a proxy takes such requests itself */
	DIAL_VERIFIED, /* TLS to a server that proves the visit's name */
};

/*
 * Call it until it no longer returns -EAGAIN; it fails once the visit is late. -EKEYREJECTED means
 * that the server's certificate was not accepted.
 */
int dial_server(struct visit *visit, enum dial_kind kind, struct error *error);
bool dial_uses_proxy(const struct visit *visit);
