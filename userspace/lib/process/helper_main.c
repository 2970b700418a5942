#include "process/helper_main.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

void helper_enter(enum helper_kind kind, char *const *arguments)
{
	struct error error;

	if (!arguments[0] || isatty(STDIN_FILENO)) {
		fprintf(stderr, "%s is a part of cgfenced, which starts it.\n", helper_name(kind));
		exit(2);
	}
	close(HELPER_PROGRAM_FD);
	prctl(PR_SET_NAME, helper_name(kind));
	signal(SIGPIPE, SIG_IGN);
	if (helper_confine(kind, arguments[1], &error) < 0) {
		fprintf(stderr, "%s: %s\n", helper_name(kind), error.text);
		exit(EXIT_FAILURE);
	}
}
