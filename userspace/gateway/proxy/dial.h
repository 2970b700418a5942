/* Reaching the server of a connection, directly or through the upstream proxy. */
#pragma once

#include "gateway/proxy/connection.h"

/* A client that leaves after waiting this long has given up on the server. */
#define DIAL_PATIENCE_MS 1500
#define DIAL_GAVE_UP "there was no answer yet when the program gave up"

enum dial_kind {
	DIAL_STREAM,   /* for the client's own bytes */
	DIAL_HTTP,     /* a proxy takes such requests itself */
	DIAL_VERIFIED, /* TLS to a server that proves the connection's name */
};

/*
 * Call it until it no longer returns -EAGAIN; it fails once the connection is late. -EKEYREJECTED
 * means that the server's certificate was not accepted. Any other failure has been reported.
 */
int dial_server(struct connection *connection, enum dial_kind kind, struct error *error);
/* Reports that the server is unreachable. */
void dial_report(const struct connection *connection, const char *why);
bool dial_uses_proxy(const struct connection *connection);
