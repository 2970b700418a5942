#include "cgfence/run/job_control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "cgfence/run/signals.h"

#define WAKER_INTERVAL_MS 250
#define FIRST_LOOK_MS 20
#define LAST_LOOK_MS 60000

static bool is_stopped(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
	AUTO_BUFFER struct buffer line = { 0 };

	if (file_read(AT_FDCWD, path, 4096, &line) < 0)
		return true;
	const char *state = strrchr(buffer_text(&line), ')');
	return !state || !state[1] || state[2] == 'T' || state[2] == 't';
}

/* Nothing else would wake a stopped supervisor when the command alone is continued or killed. */
static pid_t start_waker(const struct job_control *job)
{
	const pid_t supervisor = getpid();
	const pid_t waker = fork();
	struct pollfd ended = { .fd = job->pidfd, .events = POLLIN };

	if (waker != 0)
		return waker;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == supervisor) {
		poll(&ended, 1, WAKER_INTERVAL_MS);
		if (ended.revents || !is_stopped(job->pid))
			kill(supervisor, SIGCONT);
		if (ended.revents)
			ended.fd = -1;
	}
	_exit(0);
}

/* Returns false if the kernel dropped the stop, as it does in an orphaned group. */
static bool stop_until_continued(const struct job_control *job, int number)
{
	const pid_t waker = start_waker(job);
	sigset_t continued;

	signals_suffer(number);
	if (waker > 0) {
		kill(waker, SIGKILL);
		waitpid(waker, NULL, 0);
	}
	sigemptyset(&continued);
	sigaddset(&continued, SIGCONT);
	return sigtimedwait(&continued, NULL, &(struct timespec){ 0 }) == SIGCONT;
}

static bool has_terminal(const struct job_control *job, pid_t group)
{
	return tcgetpgrp(job->terminal) == group;
}

static bool is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

struct job_control job_control_begin(pid_t pid, int pidfd)
{
	const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const bool is_whole_job = terminal >= 0 && getpgrp() == getpid() && !is_pipe(STDOUT_FILENO);

	return (struct job_control){ .pid = pid,
				     .pidfd = pidfd,
				     .terminal = terminal,
				     .due = is_whole_job ? deadline_in(FIRST_LOOK_MS)
							 : DEADLINE_NEVER,
				     .interval_ms = FIRST_LOOK_MS };
}

/*
 * A program like timeout(1) makes a group of its own as it starts. In our place, leading the job
 * already, it would keep the terminal. Nothing announces the move, so look, ever more rarely.
 */
void job_control_tick(struct job_control *job)
{
	if (deadline_left(job->due) != 0)
		return;
	job->interval_ms *= 2;
	job->due = job->interval_ms < LAST_LOOK_MS ? deadline_in(job->interval_ms) : DEADLINE_NEVER;
	if (getpgid(job->pid) == job->pid && has_terminal(job, getpgrp()) &&
	    tcsetpgrp(job->terminal, job->pid) == 0)
		kill(-job->pid, SIGCONT);
}

static void copy_mapping_stop(const struct job_control *job, int number)
{
	const pid_t ours = getpgrp();
	const pid_t group = getpgid(job->pid);
	const bool apart = group > 0 && group != ours;
	const bool wants_terminal = number == SIGTTIN || number == SIGTTOU;
	const bool had_terminal = apart && has_terminal(job, group);

	if (had_terminal)
		tcsetpgrp(job->terminal, ours);
	/* Run directly, a command that makes its own group would be the foreground job still. */
	const bool only_needs_terminal = apart && wants_terminal && has_terminal(job, ours);
	if (!only_needs_terminal && !stop_until_continued(job, number) && wants_terminal)
		return;
	if (apart && (had_terminal || wants_terminal) && has_terminal(job, ours))
		tcsetpgrp(job->terminal, group);
	if (is_stopped(job->pid))
		kill(apart ? -group : job->pid, SIGCONT);
}

static void look_at_child(struct job_control *job)
{
	int status;

	if (waitpid(job->pid, &status, WNOHANG | WUNTRACED) != job->pid)
		return;
	if (WIFSTOPPED(status)) {
		copy_mapping_stop(job, WSTOPSIG(status));
		return;
	}
	job->ended = true;
	job->status = status;
}

static bool comes_from_terminal(const struct signalfd_siginfo *received)
{
	if (received->ssi_code != SI_KERNEL)
		return false;
	switch (received->ssi_signo) {
	case SIGINT:
	case SIGQUIT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGWINCH:
		return true;
	case SIGHUP:
	case SIGCONT:
		/* A hang-up is told to the session's leader alone. */
		return getsid(0) != getpid();
	default:
		return false;
	}
}

void job_control_handle_signal(struct job_control *job, const struct signalfd_siginfo *received)
{
	const int number = (int)received->ssi_signo;
	const pid_t sender = (pid_t)received->ssi_pid;

	if (job->ended)
		return;
	if (number == SIGCHLD) {
		look_at_child(job);
	} else if (comes_from_terminal(received)) {
		const pid_t group = getpgid(job->pid);

		job->interrupted |= number == SIGINT;
		if (group > 0 && group != getpgrp())
			kill(-group, number);
	} else if (sender != getpid() && sender != job->pid) {
		kill(job->pid, number);
	}
}

void job_control_reclaim_terminal(const struct job_control *job)
{
	const pid_t holder = tcgetpgrp(job->terminal);

	if (holder > 0 && (holder == job->pid || (kill(-holder, 0) < 0 && errno == ESRCH)))
		tcsetpgrp(job->terminal, getpgrp());
}
