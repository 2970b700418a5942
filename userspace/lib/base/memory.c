#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_abort(void *memory)
{
	if (!memory) {
		fputs("cgfence: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_abort(calloc(count ?: 1, size));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
	return or_abort(reallocarray(items, count ?: 1, size));
}

char *xstrdup(const char *text)
{
	return or_abort(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return or_abort(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return or_abort(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void *grow_array(void *items, size_t count, size_t *capacity, size_t size)
{
	if (count == *capacity) {
		*capacity = count ? 2 * count : 4;
		items = xreallocarray(items, *capacity, size);
	}
	memset((char *)items + count * size, 0, size);
	return items;
}

void close_fd(int *fd)
{
	const int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}
