/* The last phase of a client that speaks HTTP/2. Each stream gets a transaction of its own. */
#pragma once

#include "gateway/proxy/connection.h"

bool http2_serve(struct connection *connection);
