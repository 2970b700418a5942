/* The last phase of a connection whose bytes need no more judging. */
#pragma once

#include "gateway/proxy/connection.h"

/* With a mask, which it takes over, what the server sends must be WebSocket frames. */
bool tunnel_begin(struct connection *connection, struct mask *mask);
