/*
 * The connections to a server that one client's streams share, and no other client's. One of HTTP/2
 * carries many streams, and one of HTTP/1.1 a stream at a time.
 */
#pragma once

#include "gateway/proxy/connection.h"

/* Like dial_server(), for a stream. */
int servers_reach(struct connection *stream, struct error *error);
/* Takes the stream's server for a later stream, if it is one of HTTP/1.1 and there is room. */
void servers_keep(struct connection *stream);
