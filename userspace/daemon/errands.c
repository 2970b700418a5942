/* Input and answer travel in files in memory, so neither side ever waits for the other. */
#include "daemon/errands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "monitor/helper.h"
#include "util/errand.h"
#include "util/file.h"
#include "util/stall.h"

#define ERRAND_US ((2 * LIMIT_FETCH_SECONDS + 10) * 1000000ULL)
#define ANSWER_BYTES (2 * LIMIT_MESSAGE_BYTES)
#define LOOK_US 1000000
/* Of one user: killed processes that a hung mount keeps from dying. */
#define MOST_STUCK 8

struct errand {
	TAILQ_ENTRY(errand) link;
	struct errands *all;
	enum errand_program program;
	uid_t user;
	json_t *input;
	errand_end *end; /* NULL once nobody waits for it */
	void *context;
	pid_t pid; /* 0 until its turn */
	int output;
	sd_event_source *exit, *timeout, *look;
	struct stall_watch stall;
};

struct errands {
	struct daemon *daemon;
	TAILQ_HEAD(, errand) queue;
	sd_event_source *turn;
	/* Kept open, so that an upgrade does not mix two builds. */
	int programs[ERRAND_PROGRAM_COUNT];
};

static const char *const program_names[] = { CEILING_PROGRAM, FETCH_PROGRAM, LEFT_PROGRAM };

static void errand_free(struct errand *errand)
{
	TAILQ_REMOVE(&errand->all->queue, errand, link);
	sd_event_source_set_enabled(errand->all->turn, SD_EVENT_ONESHOT);
	sd_event_source_disable_unref(errand->exit);
	sd_event_source_disable_unref(errand->timeout);
	sd_event_source_disable_unref(errand->look);
	stall_watch_done(&errand->stall);
	json_decref(errand->input);
	close_fd(&errand->output);
	free(errand);
}

void errand_cancel(struct errand **pointer)
{
	struct errand *errand = TAKE(*pointer);

	if (errand && errand->pid) {
		errand->end = NULL;
		kill(errand->pid, SIGKILL);
		sd_event_source_set_enabled(errand->all->turn, SD_EVENT_ONESHOT);
	} else if (errand) {
		errand_free(errand);
	}
}

static void give_up(struct errand *errand, int result, const char *why)
{
	errand_end *end = errand->end;
	void *context = errand->context;
	struct error error;

	error_set(&error, "%s %s", program_names[errand->program], why);
	errand_cancel(&errand);
	if (end)
		end(context, result, NULL, &error);
}

static json_t *read_answer(int output)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return lseek(output, 0, SEEK_SET) < 0 || fd_read_all(output, ANSWER_BYTES, &text) < 0
		       ? NULL
		       : json_loadb(buffer_text(&text), text.length, 0, NULL);
}

static int on_end(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct errand *errand = context;
	const struct errand ended = *errand;
	json_auto_t *answer = ended.end ? read_answer(ended.output) : NULL;
	AUTO_FREE char *why = json_to_bytes(json_object_get(answer, "error"));
	const bool ok = json_is_true(json_object_get(answer, "ok"));
	struct error error;

	(void)source, (void)fd, (void)events;
	waitpid(ended.pid, NULL, WNOHANG);
	errand_free(errand);
	if (why)
		error_set(&error, "%s", why);
	else
		error_set(&error, "%s ended without an answer", program_names[ended.program]);
	if (ended.end)
		ended.end(ended.context, ok ? 0 : -EINVAL, ok ? answer : NULL, &error);
	return 0;
}

static int on_timeout(sd_event_source *source, uint64_t now, void *errand)
{
	(void)source, (void)now;
	give_up(errand, -ETIMEDOUT, "took too long");
	return 0;
}

static int on_look(sd_event_source *source, uint64_t now, void *context)
{
	struct errand *errand = context;
	struct error error;

	(void)now;
	if (!errand->end)
		return 0;
	if (stall_watch_look(&errand->stall, &error) < 0) {
		give_up(errand, -ETIMEDOUT, error.text);
		return 0;
	}
	sd_event_source_set_time_relative(source, LOOK_US);
	return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static _Noreturn void become_program(const struct errand *errand, int input)
{
	char name[32], user[16];
	sigset_t none;

	sigemptyset(&none);
	snprintf(name, sizeof(name), "%s", program_names[errand->program]);
	snprintf(user, sizeof(user), "%u", errand->user);
	if (setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
	    dup2(input, STDIN_FILENO) >= 0 && dup2(errand->output, STDOUT_FILENO) >= 0 &&
	    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0) {
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ ANSWER_BYTES, ANSWER_BYTES });
		fexecve(errand->all->programs[errand->program],
			(char *[]){ name, errand->user == AS_SERVICE ? NULL : user, NULL },
			(char *[]){ NULL });
	}
	_exit(EXIT_FAILURE);
}

static bool launch(struct errand *errand)
{
	AUTO_FREE char *text = json_to_line(errand->input);
	AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);

	json_decref(TAKE(errand->input));
	errand->output = memfd_create("answer", MFD_CLOEXEC);
	if (input < 0 || errand->output < 0 || fd_write_all(input, text, strlen(text)) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0)
		return false;
	const pid_t pid = fork();
	if (pid == 0)
		become_program(errand, input);
	if (pid < 0)
		return false;
	if (watch_fd(errand->all->daemon, &errand->exit, pidfd_open(pid, 0), EPOLLIN, on_end,
		     errand) < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return false;
	}
	errand->pid = pid;
	errand->stall = (struct stall_watch){ .pid = pid, .patience_ms = STALL_SECONDS * 1000 };
	sd_event_add_time_relative(errand->all->daemon->loop, &errand->look, CLOCK_MONOTONIC,
				   LOOK_US, 0, on_look, errand);
	return true;
}

/* The queue keeps its order, so one that runs stands before those that wait for it. */
static bool must_wait(const struct errand *errand)
{
	size_t stuck = 0;

	for (const struct errand *other = TAILQ_FIRST(&errand->all->queue); other != errand;
	     other = TAILQ_NEXT(other, link)) {
		if (other->program != errand->program || other->user != errand->user)
			continue;
		if (other->end || ++stuck == MOST_STUCK)
			return true;
	}
	return false;
}

static int on_turn(sd_event_source *source, void *context)
{
	struct errands *all = context;
	struct errand *errand;

	TAILQ_FOREACH(errand, &all->queue, link) {
		if (errand->pid || must_wait(errand))
			continue;
		if (all->programs[errand->program] < 0)
			give_up(errand, -ENOENT,
				"is not in PREFIX/libexec/cgfence. Install cgfence again");
		else if (!errand->timeout || !launch(errand))
			give_up(errand, -EAGAIN,
				"cannot be started: the daemon is out of resources");
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	}
	return 0;
}

struct errand *errand_start(struct daemon *daemon, enum errand_program program, uid_t user,
			    json_t *input, errand_end *end, void *context)
{
	struct errand *errand = xcalloc(1, sizeof(*errand));

	*errand = (struct errand){ .all = daemon->errands,
				   .program = program,
				   .user = user,
				   .input = input,
				   .end = end,
				   .context = context,
				   .output = -1 };
	sd_event_add_time_relative(daemon->loop, &errand->timeout, CLOCK_MONOTONIC, ERRAND_US, 0,
				   on_timeout, errand);
	TAILQ_INSERT_TAIL(&errand->all->queue, errand, link);
	sd_event_source_set_enabled(errand->all->turn, SD_EVENT_ONESHOT);
	return errand;
}

int errands_prepare(struct daemon *daemon, struct error *error)
{
	struct errands *all = daemon->errands = xcalloc(1, sizeof(*all));

	all->daemon = daemon;
	TAILQ_INIT(&all->queue);
	for (enum errand_program program = 0; program < ERRAND_PROGRAM_COUNT; program++)
		all->programs[program] = helper_open_program(program_names[program]);
	const int result = sd_event_add_defer(daemon->loop, &all->turn, on_turn, all);
	return result < 0
		       ? fail(error, result, "cannot set up the event loop: %s", strerror(-result))
		       : 0;
}
