/* Input and answer travel in files in memory, so neither side ever waits for the other. */
#include "cgfenced/core/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "process/helper.h"
#include "process/job_main.h"
#include "process/stall.h"

#define JOB_US ((2 * LIMIT_FETCH_SECONDS + 10) * 1000000ULL)
#define ANSWER_BYTES (2 * LIMIT_MESSAGE_BYTES)
#define LOOK_US 1000000
/* Of one user: killed processes that a hung mount keeps from dying. */
#define MOST_STUCK 8

struct job {
	TAILQ_ENTRY(job) link;
	struct jobs *all;
	enum job_program program;
	uid_t user;
	json_t *input;
	job_end *end; /* NULL once nobody waits for it */
	void *context;
	pid_t pid; /* 0 until its turn */
	int output;
	sd_event_source *exit, *timeout, *look;
	struct stall_watch stall;
};

struct jobs {
	struct daemon *daemon;
	TAILQ_HEAD(, job) queue;
	sd_event_source *turn;
	/* Kept open, so that an upgrade does not mix two builds. */
	int programs[JOB_PROGRAM_COUNT];
};

static const char *const program_names[] = { CEILING_PROGRAM, FETCH_PROGRAM, LEFT_PROGRAM };

static void job_free(struct job *job)
{
	TAILQ_REMOVE(&job->all->queue, job, link);
	sd_event_source_set_enabled(job->all->turn, SD_EVENT_ONESHOT);
	sd_event_source_disable_unref(job->exit);
	sd_event_source_disable_unref(job->timeout);
	sd_event_source_disable_unref(job->look);
	stall_watch_done(&job->stall);
	json_decref(job->input);
	close_fd(&job->output);
	free(job);
}

void job_cancel(struct job **pointer)
{
	struct job *job = TAKE(*pointer);

	if (job && job->pid) {
		job->end = NULL;
		kill(job->pid, SIGKILL);
		sd_event_source_set_enabled(job->all->turn, SD_EVENT_ONESHOT);
	} else if (job) {
		job_free(job);
	}
}

static void give_up(struct job *job, int result, const char *why)
{
	job_end *end = job->end;
	void *context = job->context;
	struct error error;

	error_set(&error, "%s %s", program_names[job->program], why);
	job_cancel(&job);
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
	struct job *job = context;
	const struct job ended = *job;
	json_auto_t *answer = ended.end ? read_answer(ended.output) : NULL;
	AUTO_FREE char *why = json_to_bytes(json_object_get(answer, "error"));
	const bool ok = json_is_true(json_object_get(answer, "ok"));
	struct error error;

	(void)source, (void)fd, (void)events;
	waitpid(ended.pid, NULL, WNOHANG);
	job_free(job);
	if (why)
		error_set(&error, "%s", why);
	else
		error_set(&error, "%s ended without an answer", program_names[ended.program]);
	if (ended.end)
		ended.end(ended.context, ok ? 0 : -EINVAL, ok ? answer : NULL, &error);
	return 0;
}

static int on_timeout(sd_event_source *source, uint64_t now, void *job)
{
	(void)source, (void)now;
	give_up(job, -ETIMEDOUT, "took too long");
	return 0;
}

static int on_look(sd_event_source *source, uint64_t now, void *context)
{
	struct job *job = context;
	struct error error;

	(void)now;
	if (!job->end)
		return 0;
	if (stall_watch_look(&job->stall, &error) < 0) {
		give_up(job, -ETIMEDOUT, error.text);
		return 0;
	}
	sd_event_source_set_time_relative(source, LOOK_US);
	return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static _Noreturn void become_program(const struct job *job, int input)
{
	char name[32], user[16];
	sigset_t none;

	sigemptyset(&none);
	snprintf(name, sizeof(name), "%s", program_names[job->program]);
	snprintf(user, sizeof(user), "%u", job->user);
	if (setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
	    dup2(input, STDIN_FILENO) >= 0 && dup2(job->output, STDOUT_FILENO) >= 0 &&
	    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0) {
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ ANSWER_BYTES, ANSWER_BYTES });
		fexecve(job->all->programs[job->program],
			(char *[]){ name, job->user == AS_SERVICE ? NULL : user, NULL },
			(char *[]){ NULL });
	}
	_exit(EXIT_FAILURE);
}

static bool launch(struct job *job)
{
	AUTO_FREE char *text = json_to_line(job->input);
	AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);

	json_decref(TAKE(job->input));
	job->output = memfd_create("answer", MFD_CLOEXEC);
	if (input < 0 || job->output < 0 || fd_write_all(input, text, strlen(text)) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0)
		return false;
	const pid_t pid = fork();
	if (pid == 0)
		become_program(job, input);
	if (pid < 0)
		return false;
	if (watch_fd(job->all->daemon, &job->exit, pidfd_open(pid, 0), EPOLLIN, on_end, job) < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return false;
	}
	job->pid = pid;
	job->stall = (struct stall_watch){ .pid = pid, .patience_ms = STALL_SECONDS * 1000 };
	sd_event_add_time_relative(job->all->daemon->loop, &job->look, CLOCK_MONOTONIC, LOOK_US, 0,
				   on_look, job);
	return true;
}

/* The queue keeps its order, so one that runs stands before those that wait for it. */
static bool must_wait(const struct job *job)
{
	size_t stuck = 0;

	for (const struct job *other = TAILQ_FIRST(&job->all->queue); other != job;
	     other = TAILQ_NEXT(other, link)) {
		if (other->program != job->program || other->user != job->user)
			continue;
		if (other->end || ++stuck == MOST_STUCK)
			return true;
	}
	return false;
}

static int on_turn(sd_event_source *source, void *context)
{
	struct jobs *all = context;
	struct job *job;

	TAILQ_FOREACH(job, &all->queue, link) {
		if (job->pid || must_wait(job))
			continue;
		if (all->programs[job->program] < 0)
			give_up(job, -ENOENT,
				"is not in PREFIX/libexec/cgfence. Install cgfence again");
		else if (!job->timeout || !launch(job))
			give_up(job, -EAGAIN, "cannot be started: the daemon is out of resources");
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	}
	return 0;
}

struct job *job_start(struct daemon *daemon, enum job_program program, uid_t user, json_t *input,
		      job_end *end, void *context)
{
	struct job *job = xcalloc(1, sizeof(*job));

	*job = (struct job){ .all = daemon->jobs,
			     .program = program,
			     .user = user,
			     .input = input,
			     .end = end,
			     .context = context,
			     .output = -1 };
	sd_event_add_time_relative(daemon->loop, &job->timeout, CLOCK_MONOTONIC, JOB_US, 0,
				   on_timeout, job);
	TAILQ_INSERT_TAIL(&job->all->queue, job, link);
	sd_event_source_set_enabled(job->all->turn, SD_EVENT_ONESHOT);
	return job;
}

int jobs_prepare(struct daemon *daemon, struct error *error)
{
	struct jobs *all = daemon->jobs = xcalloc(1, sizeof(*all));

	all->daemon = daemon;
	TAILQ_INIT(&all->queue);
	for (enum job_program program = 0; program < JOB_PROGRAM_COUNT; program++)
		all->programs[program] = helper_open_program(program_names[program]);
	const int result = sd_event_add_defer(daemon->loop, &all->turn, on_turn, all);
	return result < 0
		       ? fail(error, result, "cannot set up the event loop: %s", strerror(-result))
		       : 0;
}
