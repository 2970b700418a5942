/* The HTTP/1.1 that the gateway writes to a stream's channel, sent on as frames. */
#pragma once

#include "gateway/http2/session.h"

void outgoing_begin(struct http2_stream *stream);
/* Takes from the channel only while little waits for the peer's window. */
bool outgoing_collect(struct http2_stream *stream);
