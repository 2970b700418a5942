#include "process/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/stall.h"

#define STACK_BYTES (8 << 20)
#define GUARD_BYTES (1 << 20)
/* After a signal: how long the work may stay in one system call before it is left behind. */
#define SIGNAL_PATIENCE_MS 500

struct worker {
	struct watched_work *work;
	pid_t parent;
	sigset_t mask; /* the caller's */
	char *stack;
	int ended; /* an eventfd */
	_Atomic pid_t pid;
	bool has_started, has_returned;
	int status;
};

static const int ending_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
/* In the worker, and in its children, the watchdog is there already. */
static __thread bool is_watched;

static int work_in_process(void *context)
{
	struct worker *worker = context;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != worker->parent)
		return 1;
	worker->pid = getpid();
	worker->has_started = is_watched = true;
	sigprocmask(SIG_SETMASK, &worker->mask, NULL);
	worker->work->result = worker->work->function(worker->work->context);
	worker->has_returned = true;
	return 0;
}

/* The C library keeps errno and malloc's cache for each thread. The worker uses this one's. */
static void *start_and_wait(void *context)
{
	struct worker *worker = context;
	const pid_t pid = clone(work_in_process, worker->stack + STACK_BYTES,
				CLONE_VM | CLONE_FILES | CLONE_FS, worker);

	if (pid > 0)
		waitpid(pid, &worker->status, __WALL);
	eventfd_write(worker->ended, 1);
	return NULL;
}

static bool start_thread(struct worker *worker, pthread_t *ret)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	const int code = pthread_create(ret, &attributes, start_and_wait, worker);
	pthread_attr_destroy(&attributes);
	return code == 0;
}

/* Those that the caller has blocked are for its own loop, and ignored ones end nothing. */
static sigset_t signals_to_pass_on(const sigset_t *blocked)
{
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
		struct sigaction action;

		sigaction(ending_signals[i], NULL, &action);
		if (action.sa_handler != SIG_IGN && !sigismember(blocked, ending_signals[i]))
			sigaddset(&signals, ending_signals[i]);
	}
	return signals;
}

/* `ret_signal` becomes the last one that arrived. */
static int await(struct worker *worker, int signals, int *ret_signal, struct error *error)
{
	AUTO(stall_watch_done) struct stall_watch watch = { 0 };
	struct pollfd sources[] = { { .fd = worker->ended, .events = POLLIN },
				    { .fd = signals, .events = POLLIN } };
	bool must_pass_on = false;

	watch.patience_ms = STALL_SECONDS * 1000;
	while (poll(sources, COUNT_OF(sources), STALL_LOOK_MS) <= 0 || !sources[0].revents) {
		struct signalfd_siginfo received;

		if (read(signals, &received, sizeof(received)) == sizeof(received)) {
			*ret_signal = (int)received.ssi_signo;
			must_pass_on = true;
			watch.patience_ms = SIGNAL_PATIENCE_MS;
			stall_watch_done(&watch);
		}
		if (!worker->pid)
			continue;
		if (!watch.pid)
			stall_watch_open(&watch, worker->pid);
		if (must_pass_on)
			kill(watch.pid, *ret_signal);
		must_pass_on = false;
		if (stall_watch_look(&watch, error) < 0) {
			kill(watch.pid, SIGKILL);
			return -ETIMEDOUT;
		}
	}
	return 0;
}

/* A worker that is left behind shares them, and a reader of the output would wait for it. */
static void close_streams(void)
{
	fflush(NULL);
	close_range(STDIN_FILENO, STDERR_FILENO, 0);
}

static _Noreturn void end_by_signal(int number)
{
	sigset_t only;

	close_range(STDIN_FILENO, STDERR_FILENO, 0);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	signal(number, SIG_DFL);
	raise(number);
	_exit(128 + number);
}

static void worker_free(struct worker *worker)
{
	munmap(worker->stack, STACK_BYTES);
	close_fd(&worker->ended);
	free(worker);
}

static struct worker *worker_new(struct watched_work *work)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	worker->work = work;
	worker->parent = getpid();
	worker->ended = eventfd(0, EFD_CLOEXEC);
	worker->stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (worker->stack == MAP_FAILED)
		abort();
	mprotect(worker->stack, GUARD_BYTES, PROT_NONE);
	sigprocmask(SIG_SETMASK, NULL, &worker->mask);
	return worker;
}

static int supervise_worker(struct worker *worker, struct error *error)
{
	const sigset_t passed_on = signals_to_pass_on(&worker->mask);
	AUTO_CLOSE int signals = signalfd(-1, &passed_on, SFD_CLOEXEC | SFD_NONBLOCK);
	int received = 0;
	pthread_t thread;

	if (signals < 0 || worker->ended < 0 || !start_thread(worker, &thread))
		return 0;
	sigprocmask(SIG_BLOCK, &passed_on, NULL);
	const int result = await(worker, signals, &received, error);
	if (result < 0)
		pthread_detach(thread);
	else
		pthread_join(thread, NULL);
	if (received)
		end_by_signal(received);
	if (result == 0 && worker->has_started && !worker->has_returned) {
		if (WIFSIGNALED(worker->status))
			end_by_signal(WTERMSIG(worker->status));
		_exit(WEXITSTATUS(worker->status));
	}
	sigprocmask(SIG_SETMASK, &worker->mask, NULL);
	return result;
}

int watchdog_run(struct watched_work *work, struct error *error)
{
	bool has_run = false;

	if (!is_watched) {
		struct worker *worker = worker_new(work);
		struct error stall;

		/* Its memory stays, as the thread uses it if the mount ever answers. */
		if (supervise_worker(worker, &stall) < 0) {
			atexit(close_streams);
			return fail(error, -ETIMEDOUT, "%s", stall.text);
		}
		has_run = worker->has_started;
		worker_free(worker);
	}
	/* Also at a limit on processes, which is no reason to fail. */
	if (!has_run)
		work->result = work->function(work->context);
	return 0;
}
