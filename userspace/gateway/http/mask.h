/* Keeps secrets out of what goes back to a sandbox. Lengths never change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct disguise {
	char *real, *shown;
	size_t length;
};

/* The forms of one secret. */
struct mask_stage {
	ARRAY(struct disguise) disguises;
	size_t longest;
};

/*
 * All zeroes hides nothing. A stage sees only text that the earlier ones are done with. Otherwise
 * a later secret that is part of an earlier one would spoil the match, and let the rest through.
 */
struct mask {
	ARRAY(struct mask_stage) stages;
	size_t reach; /* the most that is held back; 0 if nothing is hidden */
};

void mask_begin_stage(struct mask *mask);
/* To the last stage. Shows `placeholder` for `real` if it is as long, and otherwise asterisks. */
void mask_add(struct mask *mask, const char *real, const char *placeholder);
/* The same, and hides the forms in which servers commonly quote a value. */
void mask_add_secret(struct mask *mask, const char *real, const char *placeholder);
void mask_apply(const struct mask *mask, struct buffer *text);
/* Applies the mask, and returns how much can go on whatever follows. */
size_t mask_stream(const struct mask *mask, struct buffer *text, bool is_whole);
void mask_done(struct mask *mask);
NEVER_NULL char *base64_encode(const void *bytes, size_t length);

/* A server's WebSocket frames. All zeroes is their start. */
struct frames {
	struct buffer message;
	uint64_t left; /* of the present frame */
	uint8_t opcode;
	bool in_frame, is_last;
};

/* Frames messages afresh, since a secret may lie across two frames. 0 or -EBADMSG. */
int mask_frames(const struct mask *mask, struct frames *frames, struct buffer *in,
		struct buffer *out);
