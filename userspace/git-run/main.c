/*
 * Runs the real git, whose path is argv[0], inside a sandbox. Changes to protected files go to the
 * broker. If one is refused, git is stopped and all that it did is undone.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/text.h"
#include "git-run/filter.h"
#include "git-run/report.h"
#include "git-run/undo.h"
#include "process/message.h"

#define EXIT_REFUSED 1
#define EXIT_CANNOT_EXECUTE 126
/* For git's own children to notice that it has gone. */
#define STRAGGLERS_MS 1000

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

struct git {
	pid_t pid;
	int listener, signals;
	int status;
	bool has_ended;
};

static _Noreturn void give_up(const char *doing)
{
	const char *reason = strerror(errno);
	AUTO_FREE char *shown = text_for_terminal(doing);

	fprintf(stderr, "cgfence: %s: %s\n", shown, reason);
	_exit(EXIT_CANNOT_EXECUTE);
}

static void warn_unchecked(const char *cause)
{
	fprintf(stderr,
		"cgfence: git runs without checked writes, as %s. It may skip a protected file: "
		"look at `git status` before you commit.\n",
		cause);
}

static _Noreturn void become_git(char *const *words, int socket, const sigset_t *mask)
{
	json_auto_t *empty = json_object();
	const int listener = filter_load();
	const struct message message = { .json = empty, .fds = { listener }, .fd_count = 1 };

	/* A process can have one listener. Most often the other is that of a git further up. */
	if (listener < 0 && listener != -EBUSY)
		warn_unchecked("seccomp cannot be used");
	if (listener >= 0 && message_send(socket, &message, 0) < 0)
		give_up("cannot hand over git's filter");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execv(words[0], words);
	give_up(words[0]);
}

static int receive_listener(int socket)
{
	AUTO_MESSAGE struct message message = { 0 };

	poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, -1);
	if (message_receive(socket, true, &message) < 0 || !message.fd_count)
		return -1;
	/* Since Linux 6.6. It only saves time. */
	ioctl(message.fds[0], SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
	return TAKE_FD(message.fds[0]);
}

static struct git start(char *const *words)
{
	sigset_t taken, before;
	int ends[2];

	/* Job control stops this process along with git. */
	sigfillset(&taken);
	sigdelset(&taken, SIGTSTP);
	sigdelset(&taken, SIGTTIN);
	sigdelset(&taken, SIGTTOU);
	sigprocmask(SIG_BLOCK, &taken, &before);
	signal(SIGCHLD, SIG_DFL);
	struct git git = { .signals = signalfd(-1, &taken, SFD_CLOEXEC) };
	if (git.signals < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
	    (git.pid = fork()) < 0)
		give_up("cannot start git");
	if (git.pid == 0)
		become_git(words, ends[1], &before);
	close(ends[1]);
	git.listener = receive_listener(ends[0]);
	close(ends[0]);
	return git;
}

/* Whoever is at the other end of a pipe must notice when git closes it. */
static void let_go_of(int fd)
{
	const int nothing = open("/dev/null", O_RDWR);

	if (nothing != fd && dup2(nothing, fd) >= 0)
		close(nothing);
}

/* The journal keeps a descriptor of each removed file. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static void take_signal(struct git *git)
{
	struct signalfd_siginfo received;

	if (read(git->signals, &received, sizeof(received)) != sizeof(received))
		return;
	/* What the terminal sends has reached git already. */
	if (received.ssi_signo == SIGCHLD)
		git->has_ended = waitpid(git->pid, &git->status, WNOHANG) == git->pid;
	else if (received.ssi_code != SI_KERNEL && (pid_t)received.ssi_pid != getpid())
		kill(git->pid, (int)received.ssi_signo);
}

static void take_call(const struct git *git, struct transaction *transaction)
{
	AUTO_CALL struct call call = { 0 };
	struct seccomp_notif notice;

	if (call_receive(git->listener, &notice) < 0)
		return;
	call_decode(git->listener, &notice, &transaction->cache, &call);
	if (transaction_handle(transaction, &call))
		return;
	if (!git->has_ended)
		kill(git->pid, SIGKILL);
	call_kill_caller(&call);
}

static void supervise(struct git *git, struct transaction *transaction)
{
	struct pollfd watched[] = { { .fd = git->signals, .events = POLLIN },
				    { .fd = git->listener, .events = POLLIN } };

	while (!git->has_ended) {
		poll(watched, COUNT_OF(watched), -1);
		if (watched[1].revents & POLLIN)
			take_call(git, transaction);
		else if (watched[1].revents)
			watched[1].fd = -1;
		if (watched[0].revents)
			take_signal(git);
	}
}

/* False at the deadline, and once no process has the filter. */
static bool await_call(int listener, int64_t deadline)
{
	struct pollfd watched = { .fd = listener, .events = POLLIN };

	return listener >= 0 && poll(&watched, 1, deadline_left(deadline)) > 0 &&
	       (watched.revents & POLLIN) && deadline_left(deadline);
}

static void take_back(const struct git *git, struct transaction *transaction)
{
	AUTO_STRLIST struct strlist failed = { 0 };

	transaction->must_stop = true;
	for (const int64_t end = deadline_in(STRAGGLERS_MS); await_call(git->listener, end);)
		take_call(git, transaction);
	report_denials(transaction);
	undo_all(&transaction->journal, &transaction->broker, &failed);
	report_refusals(transaction, &failed);
}

/* What git leaves running, such as `gc --auto`, would fail at each change without an answer. */
static void serve_survivors(int listener)
{
	struct pollfd watched = { .fd = listener };

	if (listener < 0 || poll(&watched, 1, 0) > 0 || fork() != 0)
		return;
	setsid();
	dup2(listener, STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	for (struct seccomp_notif notice; await_call(STDIN_FILENO, DEADLINE_NEVER);)
		if (call_receive(STDIN_FILENO, &notice) == 0)
			call_continue(STDIN_FILENO, notice.id);
	_exit(0);
}

static int end_as(int status)
{
	sigset_t only;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	sigemptyset(&only);
	sigaddset(&only, WTERMSIG(status));
	signal(WTERMSIG(status), SIG_DFL);
	raise(WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	return 128 + WTERMSIG(status);
}

static bool can_read_descendants(void)
{
	char byte = 0;
	const struct iovec one = { &byte, 1 };
	const pid_t child = fork();

	if (child == 0)
		_exit(pause());
	const bool can = child < 0 || process_vm_readv(child, &one, 1, &one, 1, 0) == 1;
	if (child > 0 && kill(child, SIGKILL) == 0)
		waitpid(child, NULL, 0);
	return can;
}

/* As git does, since a closed one would be taken for another file. */
static void open_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			let_go_of(fd);
}

int main(int argc, char **argv)
{
	AUTO_TRANSACTION struct transaction transaction = TRANSACTION_INIT;

	if (argc < 1 || !text_equal(basename(argv[0]), "git")) {
		fputs("cgfence-git-run is started by the `git` on a sandbox's PATH.\n", stderr);
		return EXIT_CANNOT_EXECUTE;
	}
	open_standard_streams();
	struct git git = start(argv);
	let_go_of(STDIN_FILENO);
	let_go_of(STDOUT_FILENO);
	raise_descriptor_limit();
	supervise(&git, &transaction);
	transaction_settle(&transaction);
	if (transaction.refusals.count)
		take_back(&git, &transaction);
	/* Where only descendants can be read, a detached `gc` may be the one. It needs no check. */
	if (transaction.cache.is_blind && !can_read_descendants())
		warn_unchecked("its memory cannot be read; see kernel.yama.ptrace_scope");
	serve_survivors(git.listener);
	return transaction.refusals.count ? EXIT_REFUSED : end_as(git.status);
}
