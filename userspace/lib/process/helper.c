#include "process/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "process/identity.h"

#define PROGRAM_FD (HELPER_SECOND_FD + 1)
#define EXIT_CANNOT_START 126

int helper_open_program(const char *name)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return -1;
	*strrchr(self, '/') = '\0';
	AUTO_FREE char *installed = xasprintf("%s/../libexec/cgfence/%s", self, name);
	AUTO_FREE char *beside = xasprintf("%s/%s", self, name);
	return open(access(installed, X_OK) == 0 ? installed : beside, O_RDONLY | O_CLOEXEC);
}

/* Each is first moved out of the way, since it may sit in another's place. */
static bool keep_only(int line, const struct helper_plan *plan)
{
	int fds[] = { line, plan->fds[0], plan->fds[1], plan->program };

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		if (fds[i] && (fds[i] = fcntl(fds[i], F_DUPFD, PROGRAM_FD + 1)) < 0)
			return false;
	for (int place = HELPER_LINE_FD; place <= PROGRAM_FD; place++) {
		const int fd = fds[place - HELPER_LINE_FD];

		if (!fd)
			close(place);
		else if (dup3(fd, place, place == PROGRAM_FD ? O_CLOEXEC : 0) < 0)
			return false;
	}
	return close_range(PROGRAM_FD + 1, ~0U, 0) == 0;
}

static _Noreturn void become_helper(pid_t parent, int line, const struct helper_plan *plan)
{
	struct error ignored;
	sigset_t none;

	sigemptyset(&none);
	if (!keep_only(line, plan) || setsid() < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
	    (plan->drops_root && become_monitor(&ignored) < 0) ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_CANNOT_START);
	prctl(PR_SET_NAME, plan->name);
	fexecve(PROGRAM_FD, (char *[]){ xstrdup(plan->name), NULL }, (char *[]){ NULL });
	_exit(EXIT_CANNOT_START);
}

int helper_start(struct helper *helper, const struct helper_plan *plan)
{
	const pid_t parent = getpid();
	int pair[2];

	if (plan->program < 0)
		return -ENOENT;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	AUTO_CLOSE int near_end = pair[0];
	AUTO_CLOSE int far_end = pair[1];
	const pid_t pid = fork();
	if (pid == 0)
		become_helper(parent, far_end, plan);
	if (pid < 0)
		return -errno;
	*helper = (struct helper){ .pid = pid, .line = TAKE_FD(near_end) };
	return 0;
}

int helper_watch(struct helper *helper, sd_event *loop, sd_event_io_handler_t handler,
		 void *context)
{
	const int result =
		sd_event_add_io(loop, &helper->watch, helper->line, EPOLLIN, handler, context);

	return result < 0 ? result : 0;
}

bool helper_await(const struct helper *helper, int64_t deadline)
{
	struct pollfd line = { .fd = helper->line, .events = POLLIN };

	return helper->pid && deadline_left(deadline) &&
	       poll(&line, 1, deadline_left(deadline)) > 0;
}

int helper_stop(struct helper *helper)
{
	int status = 0;

	if (!helper->pid)
		return 0;
	kill(helper->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, &status, 0));
	sd_event_source_disable_unref(helper->watch);
	close(helper->line);
	*helper = (struct helper){ 0 };
	return status;
}

char *helper_describe_end(const char *name, int status)
{
	return xasprintf("%s ended (%s %d)", name, WIFEXITED(status) ? "status" : "signal",
			 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}
