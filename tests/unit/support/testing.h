/* cmocka and what it needs. Include it after the project's headers. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		const char *text_ = (text), *part_ = (part);                                       \
		if (!strstr(text_, part_))                                                         \
			fail_msg("\"%s\" is not in \"%s\"", part_, text_);                         \
	} while (0)

/* For a result that the caller has to free. */
#define assert_text(made, expected)                                                                \
	do {                                                                                       \
		AUTO_FREE char *made_ = (made);                                                    \
		assert_non_null(made_);                                                            \
		assert_string_equal(made_, expected);                                              \
	} while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))
