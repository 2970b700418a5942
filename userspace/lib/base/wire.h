/* SSH's encoding of numbers and strings (RFC 4251), and its agent's framing of messages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Borrowed bytes. A read past the end gives 0 or nothing, and marks it as broken. */
struct wire {
	const unsigned char *at;
	size_t left;
	bool is_broken;
};

struct wire wire_of(const struct buffer *bytes);
struct wire wire_take(struct wire *wire, size_t length);
/* Big-endian, of 1 to 8 bytes. */
uint64_t wire_number(struct wire *wire, size_t size);
struct wire wire_string(struct wire *wire);
bool wire_is_done(const struct wire *wire);
bool wire_equal(struct wire a, struct wire b);
bool wire_is(struct wire wire, const char *text);
/* NULL if it holds a NUL or is longer than `most`. The caller frees it. */
char *wire_text(struct wire wire, size_t most);

void wire_add_number(struct buffer *out, uint32_t number);
void wire_add_string(struct buffer *out, const void *bytes, size_t length);
void wire_add_text(struct buffer *out, const char *text);

/* Returns a descriptor. */
int wire_connect(const char *path);
int wire_send(int socket, const struct buffer *message);
/* Replaces what `ret` holds. -EMSGSIZE for an empty message, or one past the limit. */
int wire_receive(int socket, struct buffer *ret);
