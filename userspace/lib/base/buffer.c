#include "base/buffer.h"

#include <string.h>

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
	const size_t needed = buffer->length + length + 1;

	if (!buffer->data || needed > buffer->capacity) {
		buffer->capacity = needed + needed / 2 + 32;
		buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
	}
	if (length)
		memcpy(buffer->data + buffer->length, bytes, length);
	buffer->length += length;
	buffer->data[buffer->length] = '\0';
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	buffer_add_text(buffer, text);
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
	if (length >= buffer->length) {
		buffer_done(buffer);
		return;
	}
	buffer->length -= length;
	memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ?: "";
}

char *buffer_take(struct buffer *buffer)
{
	char *text = buffer->data ?: xstrdup("");

	*buffer = (struct buffer){ 0 };
	return text;
}

void buffer_done(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
