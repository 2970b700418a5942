#include "cgfence/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/keyctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/run/confinement.h"
#include "cgfence/state/tmp_entries.h"

int descriptors_close_others(const struct descriptors *kept)
{
	for (unsigned int first = STDERR_FILENO + 1;;) {
		unsigned int next = UINT_MAX;

		FOR_EACH(fd, kept)
			if ((unsigned int)*fd >= first && (unsigned int)*fd < next)
				next = (unsigned int)*fd;
		if (next > first && close_range(first, next - 1, 0) < 0)
			return -errno;
		if (next == UINT_MAX)
			return 0;
		first = next + 1;
	}
}

static _Noreturn void give_up(int status, const char *program, const char *reason)
{
	AUTO_FREE char *shown = text_for_terminal(program);

	signal(SIGPIPE, SIG_IGN);
	dprintf(STDERR_FILENO, "cgfence: %s: %s\n", shown, reason);
	_exit(status);
}

/* execvp() also answers EACCES when it merely could not search a folder on PATH. */
static bool is_on_path(const char *program)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = folders;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", program);
		struct stat status;

		if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
			return true;
	}
	return false;
}

static _Noreturn void execute(const struct child_plan *plan)
{
	const char *program = plan->arguments[0];

	environ = plan->environment;
	execvp(program, plan->arguments);
	const int code = errno;
	if (!strchr(program, '/') && !is_on_path(program))
		give_up(EXIT_NOT_FOUND, program, "command not found");
	give_up(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE, program, strerror(code));
}

static _Noreturn void become_command(const struct child_plan *plan, pid_t parent, int gate)
{
	char go;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
	    TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_CANNOT_CONFINE);
	if (!self_is_confined())
		give_up(EXIT_CANNOT_CONFINE, plan->arguments[0],
			"not started, as the kernel does not confine it. Run `cgfence doctor`.");
	/* The inherited keyring is an outsider's, and so of no use in here. */
	syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
	tmp_entries_take_over(plan->tmp);
	agent_copies_make(plan->copies);
	signals_restore(plan->signals);
	execute(plan);
}

int child_prepare(const struct child_plan *plan, struct child *ret, struct error *error)
{
	const pid_t parent = getpid();
	sigset_t before;
	int gate[2];

	/* Done before the fork, so that the child has it whenever the daemon looks. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(error, "cannot set no_new_privs");
	if (descriptors_close_others(plan->kept) < 0)
		return fail_errno(error, "cannot close inherited descriptors");
	if (pipe2(gate, O_CLOEXEC) < 0)
		return fail_errno(error, "cannot make a pipe");
	AUTO_CLOSE int waiting_end = gate[0];
	AUTO_CLOSE int releasing_end = gate[1];

	signals_block(&before);
	const pid_t pid = fork();
	if (pid == 0) {
		close(releasing_end);
		become_command(plan, parent, waiting_end);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (pid < 0)
		return fail_errno(error, "cannot start a process");
	FOR_EACH(fd, plan->kept)
		if (*fd > STDERR_FILENO)
			close(*fd);
	*ret = (struct child){ pid, pidfd_open(pid, 0), TAKE_FD(releasing_end) };
	return ret->pidfd < 0 ? fail_errno(error, "cannot open a pidfd") : 0;
}

void child_release(struct child *child)
{
	/* If this fails the child is dead already, and its status says why. */
	const ssize_t ignored = write(child->gate, "", 1);

	(void)ignored;
	close_fd(&child->gate);
}

void child_done(struct child *child)
{
	if (child->gate >= 0) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	close_fd(&child->gate);
	close_fd(&child->pidfd);
}
