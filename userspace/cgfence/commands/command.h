/* What a command declares about itself. Add a new one here and to the table in dispatch.c. */
#pragma once

#include "cgfence/options/options.h"

#define EXIT_YES 0
#define EXIT_NO 1
#define EXIT_NO_ANSWER 2

#define ANY_NUMBER SIZE_MAX

struct cli_command {
	const char *name;
	const char *usage;   /* what follows the options */
	const char *summary; /* one line for the overview */
	const char *details;
	const char *examples;
	const char *choices; /* what its first word may be, for completion */
	uint64_t options;
	size_t least_words, most_words;
	bool works_inside;
	bool root_only;
	bool wraps_command; /* its words are a command line, and its own failures exit 125 */
	int (*act)(const struct arguments *arguments); /* returns the exit status */
};

extern const struct cli_command cli_allow, cli_revoke, cli_watch, cli_why, cli_request, cli_hook;
extern const struct cli_command cli_shim;
extern const struct cli_command cli_diff, cli_apply, cli_discard, cli_approve, cli_clean;
extern const struct cli_command cli_run, cli_ps, cli_show, cli_stop, cli_events, cli_explain,
	cli_check, cli_init, cli_trust, cli_learn, cli_import, cli_reload, cli_status, cli_doctor,
	cli_attach, cli_detach, cli_unload, cli_verify_log, cli_setup;
