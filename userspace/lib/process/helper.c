#include "process/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/boot_time.h"
#include "base/text.h"

#define MESSAGES_PER_TURN 8
/* More than a socket can hold. */
#define MESSAGES_PER_DRAIN 8192
#define MOST_QUEUED 65536
#define OVERDUE_TICKS 3
#define HUNG_TICKS 6
#define FIRST_PAUSE_US 50000
#define LONGEST_PAUSE_US 12000000
#define PROVEN_NS (2 * NANOSECONDS)
#define SETTLED_NS (10 * NANOSECONDS)

static int programs[HELPER_KIND_COUNT];
static ARRAY(struct dying {
	pid_t pid;
	uid_t user;
}) dying;

sd_event *main_loop(void)
{
	static sd_event *loop;

	if (!loop && sd_event_default(&loop) < 0)
		abort();
	return loop;
}

void timer_set(sd_event_source **timer, uint64_t microseconds, sd_event_time_handler_t handler,
	       void *context)
{
	*timer = sd_event_source_disable_unref(*timer);
	sd_event_add_time_relative(main_loop(), timer, CLOCK_BOOTTIME, microseconds,
				   microseconds < 8000000 ? microseconds / 8 + 1 : 1000000, handler,
				   context);
}

bool timer_is_set(sd_event_source *timer)
{
	return timer && sd_event_source_get_enabled(timer, NULL) > 0;
}

/* From PREFIX/libexec/cgfence, or from beside a daemon that runs in its build folder. */
void helpers_prepare(void)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL) ?: xstrdup("/");
	sigset_t children;

	*strrchr(self, '/') = '\0';
	for (enum helper_kind kind = 0; kind < HELPER_KIND_COUNT; kind++) {
		AUTO_FREE char *usual =
			xasprintf("%s/../libexec/cgfence/%s", self, helper_name(kind));
		AUTO_FREE char *beside = xasprintf("%s/%s", self, helper_name(kind));

		programs[kind] =
			open(access(usual, X_OK) == 0 ? usual : beside, O_PATH | O_CLOEXEC);
	}
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
}

size_t helpers_dying(uid_t user)
{
	size_t count = 0;

	FOR_EACH(process, &dying)
		count += process->user == user;
	return count;
}

void helper_stop(struct helper *helper)
{
	/* The source stays until the process can be reaped. */
	if (helper->child) {
		kill(helper->pid, SIGKILL);
		sd_event_source_set_userdata(TAKE(helper->child), NULL);
		ARRAY_PUSH(&dying, (struct dying){ helper->pid, helper->options.user });
	}
	helper->pid = 0;
	helper->socket = sd_event_source_disable_unref(helper->socket);
	helper->ticker = sd_event_source_disable_unref(helper->ticker);
	helper->retry = sd_event_source_disable_unref(helper->retry);
	outbox_done(&helper->outbox);
}

static void end(struct helper *helper, int status, const char *what)
{
	AUTO_FREE char *how = xasprintf("%s %s", helper_name(helper->options.kind), what);

	helper_stop(helper);
	helper->options.ended(helper->options.context, status, how);
}

/* Its end is then noticed as any other. */
static void cut_off(struct helper *helper)
{
	kill(helper->pid, SIGKILL);
	helper->socket = sd_event_source_disable_unref(helper->socket);
}

static void take_messages(struct helper *helper, size_t most)
{
	for (size_t i = 0; i < most && helper->socket; i++) {
		AUTO_MESSAGE struct message message = { 0 };
		int result =
			message_receive(sd_event_source_get_io_fd(helper->socket), false, &message);

		if (result == -EAGAIN)
			return;
		helper->silent_ticks = 0;
		if (result == 0 && !text_equal(json_get_text(message.json, "op"), "pong"))
			result = helper->options.take(helper->options.context, &message);
		/* ECONNRESET only says that it left messages unread. Its own come after that. */
		if (result == -EPIPE)
			helper->socket = sd_event_source_disable_unref(helper->socket);
		else if (result < 0 && result != -ECONNRESET && helper->pid)
			cut_off(helper);
	}
}

void helper_drain(struct helper *helper)
{
	take_messages(helper, MESSAGES_PER_DRAIN);
}

/* One that missed a message could go on with rules that are gone, so it is replaced instead. */
void helper_flush(struct helper *helper)
{
	if (!helper->socket)
		return;
	const int result = outbox_flush(&helper->outbox, sd_event_source_get_io_fd(helper->socket));

	sd_event_source_set_io_events(helper->socket, EPOLLIN | (result == -EAGAIN ? EPOLLOUT : 0));
	if ((result < 0 && result != -EAGAIN) || helper->outbox.count > MOST_QUEUED)
		kill(helper->pid, SIGKILL);
}

void helper_send(struct helper *helper, struct message message)
{
	if (!helper->socket) {
		message_done(&message);
		return;
	}
	outbox_add(&helper->outbox, message);
	sd_event_source_set_io_events(helper->socket, EPOLLIN | EPOLLOUT);
}

static int on_socket(UNUSED sd_event_source *source, UNUSED int fd, uint32_t events, void *helper)
{
	if (events & EPOLLOUT)
		helper_flush(helper);
	take_messages(helper, MESSAGES_PER_TURN);
	return 0;
}

static int on_child(sd_event_source *source, const siginfo_t *child, void *context)
{
	struct helper *helper = context;
	const bool exited = child->si_code == CLD_EXITED;
	AUTO_FREE char *what =
		xasprintf("ended (%s %d)", exited ? "status" : "signal", child->si_status);

	if (helper)
		helper_drain(helper);
	if (helper && helper->child == source && child->si_code == CLD_STOPPED)
		end(helper, -ETIMEDOUT, "was stopped");
	else if (helper && helper->child == source)
		end(helper, exited ? child->si_status : -EINTR, what);
	if (child->si_code == CLD_STOPPED)
		return 0;
	FOR_EACH(process, &dying)
		if (process->pid == child->si_pid)
			*process = dying.items[--dying.count];
	sd_event_source_disable_unref(source);
	return 0;
}

/* Ticks are counted rather than time, so that a pause of the daemon's is not held against it. */
static int on_tick(UNUSED sd_event_source *source, UNUSED uint64_t now, void *context)
{
	struct helper *helper = context;

	timer_set(&helper->ticker, HELPER_TICK_SECONDS * 1000000ULL, on_tick, helper);
	if (helper->options.answers_pings && helper->silent_ticks++ == 0)
		helper_send(helper, (struct message){ .json = json_pack("{ss}", "op", "ping") });
	if (helper->silent_ticks > HUNG_TICKS)
		end(helper, -ETIMEDOUT, "no longer answers");
	else if (helper->options.tick)
		helper->options.tick(helper->options.context);
	return 0;
}

/* Each descriptor is first moved out of the way, since it may sit in another's place. */
static int spawn(const struct helper_options *options, int socket, pid_t *ret)
{
	const int fds[] = { options->input,  options->output,        0, socket, options->fds[0],
			    options->fds[1], programs[options->kind] };
	AUTO_FREE char *name = xstrdup(helper_name(options->kind));
	AUTO_FREE char *user = options->as_user ? xasprintf("%u", options->user) : NULL;
	int moved[COUNT_OF(fds)], code = 0;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	posix_spawn_file_actions_init(&actions);
	for (int place = 0; place <= HELPER_PROGRAM_FD; place++) {
		const bool is_low = fds[place] > 0 && fds[place] <= HELPER_PROGRAM_FD;

		moved[place] =
			is_low ? fcntl(fds[place], F_DUPFD_CLOEXEC, HELPER_PROGRAM_FD + 1) : -1;
		if (fds[place])
			code |= posix_spawn_file_actions_adddup2(
				&actions, is_low ? moved[place] : fds[place], place);
		else if (place != STDERR_FILENO)
			code |= posix_spawn_file_actions_addopen(&actions, place, "/dev/null",
								 O_RDWR, 0);
	}
	code |= posix_spawn_file_actions_addclosefrom_np(&actions, HELPER_PROGRAM_FD + 1);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	code = code ? EMFILE
		    : posix_spawn(ret, HELPER_PROGRAM_PATH, &actions, &attributes,
				  (char *[]){ name, user, NULL }, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	for (size_t i = 0; i < COUNT_OF(moved); i++)
		close_fd(&moved[i]);
	return -code;
}

static int open_socket(struct helper *helper, int *ret_far_end)
{
	const int room = MESSAGE_BYTES;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	*ret_far_end = pair[1];
	setsockopt(pair[1], SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room));
	return watch_fd(&helper->socket, pair[0], EPOLLIN, on_socket, helper);
}

static int launch(struct helper *helper)
{
	const struct helper_options *options = &helper->options;
	AUTO_CLOSE int far_end = -1;

	RETURN_ON_ERROR(options->take ? open_socket(helper, &far_end) : 0);
	RETURN_ON_ERROR(spawn(options, options->take ? far_end : 0, &helper->pid));
	const int result = sd_event_add_child(main_loop(), &helper->child, helper->pid,
					      WEXITED | WSTOPPED, on_child, helper);
	if (result < 0) {
		kill(helper->pid, SIGKILL);
		waitpid(helper->pid, NULL, 0);
		return result;
	}
	if (options->answers_pings || options->tick)
		timer_set(&helper->ticker, HELPER_TICK_SECONDS * 1000000ULL, on_tick, helper);
	return sd_event_source_set_enabled(helper->child, SD_EVENT_ON);
}

int helper_start(struct helper *helper, const struct helper_options *options, struct error *error)
{
	const char *name = helper_name(options->kind);

	helper->options = *options;
	helper->silent_ticks = 0;
	helper->started = boot_time_now();
	if (programs[options->kind] < 0)
		return fail(error, -ENOEXEC,
			    "%s is not in PREFIX/libexec/cgfence. Install cgfence again", name);
	const int result = launch(helper);
	if (result >= 0)
		return 0;
	helper_stop(helper);
	return fail(error, -EAGAIN, "%s cannot be started: %s", name, strerror(-result));
}

void helper_retry(struct helper *helper, sd_event_time_handler_t start, void *context)
{
	helper->failures =
		boot_time_now() - helper->started > SETTLED_NS ? 1 : helper->failures + 1;
	timer_set(&helper->retry, backoff_pause(FIRST_PAUSE_US, LONGEST_PAUSE_US, helper->failures),
		  start, context);
}

bool helper_is_well(const struct helper *helper)
{
	return helper->pid && helper->silent_ticks < OVERDUE_TICKS &&
	       (helper->failures < 3 || boot_time_now() - helper->started > PROVEN_NS);
}
