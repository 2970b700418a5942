#include "gateway/http/mask.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/text.h"

/* Shorter forms would turn up by chance. */
#define SHORTEST_FORM 8

#define FRAME_FINAL 0x80
#define FRAME_RESERVED 0x70
#define FRAME_CONTROL 0x08
#define FRAME_OPCODE 0x0f
#define FRAME_MASKED 0x80
#define FRAME_LENGTH_16 126
#define FRAME_LENGTH_64 127
#define FRAGMENT_BYTES (32 << 10)

char *base64_encode(const void *bytes, size_t length)
{
	char *text = xcalloc((length + 2) / 3 * 4 + 1, 1);

	EVP_EncodeBlock((unsigned char *)text, bytes, (int)length);
	return text;
}

void mask_begin_stage(struct mask *mask)
{
	ARRAY_ADD(&mask->stages);
}

void mask_add(struct mask *mask, const char *real, const char *placeholder)
{
	const size_t length = strlen(real);

	if (!mask->stages.count)
		mask_begin_stage(mask);
	struct mask_stage *stage = &mask->stages.items[mask->stages.count - 1];

	FOR_EACH(known, &stage->disguises)
		if (text_equal(known->real, real))
			return;
	if (!length)
		return;
	char *shown = strlen(placeholder) == length ? xstrdup(placeholder)
						    : memset(xcalloc(length + 1, 1), '*', length);

	ARRAY_PUSH(&stage->disguises, (struct disguise){ xstrdup(real), shown, length });
	if (length > stage->longest) {
		mask->reach += length - stage->longest;
		stage->longest = length;
	}
}

/* Takes over `form`. */
static void add_form(struct mask *mask, char *form)
{
	if (strlen(form) >= SHORTEST_FORM)
		mask_add(mask, form, "");
	free(form);
}

/* The digits that depend on `real` alone when `offset` other bytes come first. */
static char *inside_base64(const char *real, int offset)
{
	AUTO_FREE char *shifted = xasprintf("%*s%s", offset, "", real);
	AUTO_FREE char *digits = base64_encode(shifted, strlen(shifted));

	digits[strlen(shifted) * 4 / 3] = '\0';
	return xstrdup(digits + (offset * 4 + 2) / 3);
}

static char *in_case(const char *real, int (*convert)(int))
{
	char *form = xstrdup(real);

	for (char *at = form; *at; at++)
		*at = (char)convert((unsigned char)*at);
	return form;
}

static char *in_url(const char *real)
{
	struct buffer form = { 0 };

	for (; *real; real++)
		if (isalnum((unsigned char)*real) || strchr("-._~", *real))
			buffer_add_byte(&form, *real);
		else
			buffer_printf(&form, "%%%02X", (unsigned char)*real);
	return buffer_take(&form);
}

static char *in_json(const char *real, const char *escaped)
{
	struct buffer form = { 0 };

	for (; *real; real++) {
		if (strchr(escaped, *real))
			buffer_add_byte(&form, '\\');
		buffer_add_byte(&form, *real);
	}
	return buffer_take(&form);
}

void mask_add_secret(struct mask *mask, const char *real, const char *placeholder)
{
	mask_add(mask, real, placeholder);
	for (int offset = 0; offset < 3; offset++)
		add_form(mask, inside_base64(real, offset));
	add_form(mask, in_case(real, tolower));
	add_form(mask, in_case(real, toupper));
	add_form(mask, in_url(real));
	add_form(mask, in_json(real, "\"\\"));
	add_form(mask, in_json(real, "\"\\/"));
}

static void apply_stage(const struct mask_stage *stage, char *text, size_t length)
{
	FOR_EACH(disguise, &stage->disguises)
		for (char *at = text; (at = memmem(at, length - (size_t)(at - text), disguise->real,
						   disguise->length));
		     at += disguise->length)
			memcpy(at, disguise->shown, disguise->length);
}

/*
 * No secret holds a control character, so whole lines go on at once. What is held back must not
 * depend on how a secret begins: the delay would confirm guesses one byte at a time.
 */
size_t mask_stream(const struct mask *mask, struct buffer *text, bool is_whole)
{
	size_t settled = text->length;

	FOR_EACH(stage, &mask->stages) {
		if (settled)
			apply_stage(stage, text->data, settled);
		for (size_t held = 1; !is_whole && held < stage->longest && settled &&
				      !iscntrl((unsigned char)text->data[settled - 1]);
		     held++)
			settled--;
	}
	return settled;
}

void mask_apply(const struct mask *mask, struct buffer *text)
{
	mask_stream(mask, text, true);
}

void mask_done(struct mask *mask)
{
	FOR_EACH(stage, &mask->stages) {
		FOR_EACH(disguise, &stage->disguises) {
			explicit_bzero(disguise->real, disguise->length);
			free(disguise->real);
			free(disguise->shown);
		}
		free(stage->disguises.items);
	}
	free(mask->stages.items);
	*mask = (struct mask){ 0 };
}

/* Takes `length` bytes from `payload`. */
static void write_frame(struct buffer *out, uint8_t kind, struct buffer *payload, size_t length)
{
	const int extra = length < FRAME_LENGTH_16 ? 0 : length <= UINT16_MAX ? 2 : 8;

	buffer_add_byte(out, (char)kind);
	buffer_add_byte(out, (char)(!extra       ? length
				    : extra == 2 ? FRAME_LENGTH_16
						 : FRAME_LENGTH_64));
	for (int i = extra - 1; i >= 0; i--)
		buffer_add_byte(out, (char)((uint64_t)length >> (8 * i)));
	buffer_add(out, payload->data, length);
	buffer_drop_front(payload, length);
}

static size_t pass_control_frame(const struct mask *mask, const uint8_t *frame, size_t size,
				 struct buffer *out)
{
	AUTO_BUFFER struct buffer payload = { 0 };

	if (size < 2U + frame[1])
		return 0;
	buffer_add(&payload, frame + 2, frame[1]);
	mask_apply(mask, &payload);
	write_frame(out, frame[0], &payload, payload.length);
	return 2U + frame[1];
}

/* Returns how many bytes it used, which is none until there are enough, or -EBADMSG. */
static ssize_t begin_frame(const struct mask *mask, struct frames *frames, const uint8_t *frame,
			   size_t size, struct buffer *out)
{
	if (size < 2)
		return 0;
	const size_t extra = frame[1] == FRAME_LENGTH_16 ? 2 : frame[1] == FRAME_LENGTH_64 ? 8 : 0;

	if ((frame[0] & FRAME_RESERVED) || (frame[1] & FRAME_MASKED))
		return -EBADMSG;
	if (frame[0] & FRAME_CONTROL)
		return extra ? -EBADMSG : (ssize_t)pass_control_frame(mask, frame, size, out);
	if (size < 2 + extra)
		return 0;
	frames->left = extra ? 0 : frame[1];
	for (size_t i = 0; i < extra; i++)
		frames->left = frames->left << 8 | frame[2 + i];
	frames->opcode = frame[0] & FRAME_OPCODE ?: frames->opcode;
	frames->is_last = frame[0] & FRAME_FINAL;
	frames->in_frame = true;
	return (ssize_t)(2 + extra);
}

static size_t take_payload(const struct mask *mask, struct frames *frames, const char *bytes,
			   size_t size, struct buffer *out)
{
	const size_t length = size < frames->left ? size : (size_t)frames->left;

	buffer_add(&frames->message, bytes, length);
	frames->left -= length;
	frames->in_frame = frames->left > 0;

	const bool is_whole = frames->is_last && !frames->in_frame;
	if (is_whole || frames->message.length >= FRAGMENT_BYTES + mask->reach) {
		write_frame(out, frames->opcode | (is_whole ? FRAME_FINAL : 0), &frames->message,
			    mask_stream(mask, &frames->message, is_whole));
		frames->opcode = 0;
	}
	return length;
}

int mask_frames(const struct mask *mask, struct frames *frames, struct buffer *in,
		struct buffer *out)
{
	const char *bytes = buffer_text(in);
	size_t at = 0;

	do {
		if (!frames->in_frame) {
			const ssize_t used = begin_frame(mask, frames, (const uint8_t *)bytes + at,
							 in->length - at, out);

			if (used < 0)
				return (int)used;
			if (!used)
				break;
			at += (size_t)used;
		}
		if (frames->in_frame)
			at += take_payload(mask, frames, bytes + at, in->length - at, out);
	} while (at < in->length);
	buffer_drop_front(in, at);
	return 0;
}
