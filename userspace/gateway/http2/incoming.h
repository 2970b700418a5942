/* What the peer sends on a stream, written as HTTP/1.1 for the stream's channel. */
#pragma once

#include "gateway/http2/session.h"

void incoming_add_field(struct http2_stream *stream, const char *name, const char *value);
void incoming_end_block(struct http2_stream *stream);
void incoming_add_data(struct http2_stream *stream, const uint8_t *bytes, size_t length);
/* Gives the channel a piece once it has used up the last, and lets the peer send as much again. */
bool incoming_deliver(struct http2_stream *stream);
void incoming_done(struct http2_stream *stream);
