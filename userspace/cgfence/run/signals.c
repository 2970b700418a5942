#include "cgfence/run/signals.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"

static const int ending[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
static char scratch_path[PATH_MAX];

static void end_early(int number)
{
	rmdir(scratch_path);
	signal(number, SIG_DFL);
	raise(number);
}

void signals_take_over(struct inherited_signals *ret, const char *scratch)
{
	sigset_t quiet;

	snprintf(scratch_path, sizeof(scratch_path), "%s", scratch);
	sigemptyset(&ret->ignored);
	for (size_t i = 0; i < COUNT_OF(ending); i++)
		if (signal(ending[i], end_early) == SIG_IGN) {
			signal(ending[i], SIG_IGN);
			sigaddset(&ret->ignored, ending[i]);
		}
	/* If it stayed ignored, the command's status would be thrown away. */
	if (signal(SIGCHLD, SIG_DFL) == SIG_IGN)
		sigaddset(&ret->ignored, SIGCHLD);

	/* Our own writes to standard error must neither end nor stop us. */
	sigemptyset(&quiet);
	sigaddset(&quiet, SIGPIPE);
	sigaddset(&quiet, SIGTTOU);
	sigaddset(&quiet, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &quiet, &ret->mask);
}

void signals_block(sigset_t *ret_before)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, ret_before);
}

static void restore_one(const struct inherited_signals *inherited, int number)
{
	signal(number, sigismember(&inherited->ignored, number) ? SIG_IGN : SIG_DFL);
}

void signals_restore(const struct inherited_signals *inherited)
{
	for (size_t i = 0; i < COUNT_OF(ending); i++)
		restore_one(inherited, ending[i]);
	restore_one(inherited, SIGCHLD);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

void signals_suffer(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}
