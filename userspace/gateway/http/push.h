/* The list of refs with which git's smart HTTP push begins, and the report that refuses it. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "base/strlist.h"

/* All zeroes is ready for a body that is not compressed. */
struct push {
	struct strlist refs;
	z_stream *inflater;
	struct buffer text;
	size_t fed, parsed;
	bool in_certificate;
	bool wants_report, wants_side_band;
};

/* For the request's Content-Encoding, which may be NULL. -EBADMSG unless git would take it. */
int push_set_encoding(struct push *push, const char *encoding);
/* `body` is all that has come so far. 0 once the list is whole, -EAGAIN, -EBADMSG or -E2BIG. */
int push_read(struct push *push, const struct buffer *body);
/* A response body that fails every ref, and gives `reason` for `culprit`. */
void push_write_refusal(const struct push *push, const char *culprit, const char *reason,
			struct buffer *out);
void push_done(struct push *push);
