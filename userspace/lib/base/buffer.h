/* A growable run of bytes, always followed by a NUL. All zeroes is empty. */
#pragma once

#include "base/memory.h"

struct buffer {
	char *data;
	size_t length, capacity;
};

#define AUTO_BUFFER AUTO(buffer_done)

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_drop_front(struct buffer *buffer, size_t length);
NEVER_NULL const char *buffer_text(const struct buffer *buffer);
/* Returns the text for the caller to free, and leaves the buffer empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
void buffer_done(struct buffer *buffer);

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
	if (!buffer->data || buffer->length + 1 >= buffer->capacity) {
		buffer_add(buffer, &byte, 1);
		return;
	}
	buffer->data[buffer->length++] = byte;
	buffer->data[buffer->length] = '\0';
}
