/*
 * Linked into the programs of `make coverage` only. In a guest the build folder is read-only, so
 * the counts go to /tmp, where even a confined process may make a folder of its own.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

void write_counts(void) __asm__("__gcov_dump");

/* Runs before gcov's own destructor, which has a priority. */
__attribute__((destructor)) static void choose_place(void)
{
	char place[64];

	if (access("/mnt/guest/session", F_OK) < 0)
		return;
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		snprintf(place, sizeof(place), "/tmp/gcov-process-%d", getpid());
	else
		snprintf(place, sizeof(place), "/tmp/gcov-user-%u", geteuid());
	umask(022);
	setenv("GCOV_PREFIX", place, 1);
	setenv("GCOV_ERROR_FILE", "/dev/null", 1);
}

/* The tests send this in place of SIGKILL, which would lose the daemon's counts. */
static void save_and_die(int number)
{
	(void)number;
	choose_place();
	write_counts();
	raise(SIGKILL);
}

__attribute__((constructor)) static void catch_kill(void)
{
	signal(SIGRTMAX, save_and_die);
}
