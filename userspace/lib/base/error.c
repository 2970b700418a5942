#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	/* By way of a copy, since an argument may be the error's own earlier text. */
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	snprintf(error->text, sizeof(error->text), "%s", text);
}

int error_set_errno(struct error *error, const char *format, ...)
{
	const int code = errno ?: EIO;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return fail(error, -code, "%s: %s", text, strerror(code));
}
