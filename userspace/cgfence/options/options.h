/* Every option of every command, in one table. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"
#include "base/strlist.h"

enum option_id {
	OPTION_POLICY,
	OPTION_NAME,
	OPTION_WORKSPACE,
	OPTION_USER,
	OPTION_READ,
	OPTION_WRITE,
	OPTION_LIST,
	OPTION_HOST,
	OPTION_SOCKET,
	OPTION_LISTEN,
	OPTION_ENV,
	OPTION_PRIVATE_HOME,
	OPTION_WITHOUT,
	OPTION_FIRST_GRANT_READ,
	OPTION_FIRST_GRANT_WRITE,
	OPTION_KEEP_FD,
	OPTION_AUDIT,
	OPTION_PURPOSE,
	OPTION_QUIET,
	OPTION_TTL,
	OPTION_COPY,
	OPTION_STAT,
	OPTION_PLAIN,
	OPTION_GRANT_READ,
	OPTION_GRANT_WRITE,
	OPTION_GRANT_LIST,
	OPTION_GRANT_HOST,
	OPTION_GRANT_SOCKET,
	OPTION_GRANT_LISTEN,
	OPTION_FOR,
	OPTION_ALWAYS,
	OPTION_REASON,
	OPTION_WAIT,
	OPTION_SANDBOX,
	OPTION_SINCE,
	OPTION_FOLLOW,
	OPTION_ALL,
	OPTION_FORGET,
	OPTION_ANCHOR,
	OPTION_CEILING,
	OPTION_BUNDLE,
	OPTION_DRY_RUN,
	OPTION_UNDO,
	OPTION_REMOVE,
	OPTION_YES,
	OPTION_JSON,
	OPTION_HELP,
	OPTION_COUNT,
};

#define TAKES(name) (UINT64_C(1) << OPTION_##name)
#define TAKES_POLICY_OPTIONS                                                                       \
	(TAKES(POLICY) | TAKES(WORKSPACE) | TAKES(READ) | TAKES(WRITE) | TAKES(HOST) |             \
	 TAKES(LIST) | TAKES(SOCKET) | TAKES(LISTEN) | TAKES(WITHOUT) | TAKES(AUDIT))

struct option_spec {
	const char *name;
	const char *value; /* what the help calls its value; NULL for a switch */
	const char *help;
	char letter;
	bool repeats;
};

extern const struct option_spec option_specs[OPTION_COUNT];

struct arguments {
	uint64_t given;
	struct strlist values[OPTION_COUNT];
	char *const *words; /* what is not an option; ends with NULL */
	size_t word_count;
};

#define AUTO_ARGUMENTS AUTO(arguments_done)

/* argv[0] is the command's name. With `in_order`, the first word ends the options. */
int arguments_parse(int argc, char **argv, uint64_t accepted, bool in_order, struct arguments *ret,
		    struct error *error);
bool option_given(const struct arguments *arguments, enum option_id id);
/* NULL if it was not given. */
const char *option_value(const struct arguments *arguments, enum option_id id);
/* Leaves `ret_seconds` alone if it was not given. */
int option_duration(const struct arguments *arguments, enum option_id id, time_t *ret_seconds,
		    struct error *error);
/* A whole decimal number from 0 to `largest`. */
bool number_from_text(const char *text, unsigned long largest, unsigned long *ret);
void arguments_done(struct arguments *arguments);
