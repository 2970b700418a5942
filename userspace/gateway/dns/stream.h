/* DNS over TCP. The next query is read only when the last reply has left, which bounds a stream. */
#pragma once

#include "gateway/sandbox.h"

/* Takes over `fd`. */
void stream_open(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst);
void stream_reply(struct stream *stream, const struct buffer *reply);
void streams_close(struct sandbox *sandbox);
