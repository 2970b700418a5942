/* Printing. Whatever goes through here is escaped, so no name can steer the terminal. */
#pragma once

#include <stdio.h>

#include "base/json.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_GOOD,
	STYLE_DOUBTFUL,
	STYLE_BAD,
};

/* To standard output, in colour if that is a terminal that wants it. Adds no newline. */
PRINTF_LIKE(2, 3) void print_styled(enum style style, const char *format, ...);
PRINTF_LIKE(1, 2) void print_line(const char *format, ...);
/* Text that is escaped already. Adds no newline. */
void print_escaped(enum style style, const char *text);
void print_json(const json_t *object);

/* One line of standard error, after "cgfence: ". */
PRINTF_LIKE(1, 2) void remark(const char *format, ...);
#define complain(status, ...) (remark(__VA_ARGS__), (status))
void remark_notes(const struct strlist *notes);

/* A member as bytes, or an integer's digits; "" for anything else. The caller frees it. */
NEVER_NULL char *member_bytes(const json_t *object, const char *key);
/* The width of the terminal on standard output, or 0. */
size_t output_columns(void);
/* The columns that escaped text takes, counting one for each character. */
size_t columns_of(const char *text);
