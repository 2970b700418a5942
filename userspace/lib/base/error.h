/* Functions return a negative errno; those that can say more also fill in a struct error. */
#pragma once

#include "base/memory.h"

struct error {
	/* The cause and the fix, unescaped: whoever prints it calls text_for_terminal(). */
	char text[2048];
};

PRINTF_LIKE(2, 3) void error_set(struct error *error, const char *format, ...);
/* Appends ": " and errno's description. Returns -errno. */
PRINTF_LIKE(2, 3) int error_set_errno(struct error *error, const char *format, ...);

/* Macros, so that the static analyser sees that the result is negative. */
#define fail(error, code, ...) (error_set(error, __VA_ARGS__), (code))
#define fail_errno(error, ...) always_negative(error_set_errno(error, __VA_ARGS__))

#define RETURN_ON_ERROR(call)                                                                      \
	do {                                                                                       \
		const int returned = (call);                                                       \
		if (returned < 0)                                                                  \
			return returned;                                                           \
	} while (0)

static inline int always_negative(int code)
{
	return code < 0 ? code : -1;
}
