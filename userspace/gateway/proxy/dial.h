/* Reaching the server of a connection, directly or through the upstream proxy. */
#pragma once

#include "gateway/proxy/connection.h"

enum dial_kind {
	DIAL_STREAM,   /* for the client's own bytes */
	DIAL_HTTP,     /* a proxy takes such requests itself */
	DIAL_VERIFIED, /* TLS to a server that proves the connection's name */
};

/*
 * Call it until it no longer returns -EAGAIN; it fails once the connection is late. -EKEYREJECTED
 * means that the server's certificate was not accepted.
 */
int dial_server(struct connection *connection, enum dial_kind kind, struct error *error);
bool dial_uses_proxy(const struct connection *connection);
