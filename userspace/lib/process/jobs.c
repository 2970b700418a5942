/* Input and answer travel in files in memory, so neither side ever waits for the other. */
#include "process/jobs.h"

#include <errno.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/file.h"

#define MOST_TICKS (LIMIT_JOB_SECONDS / HELPER_TICK_SECONDS)
#define ANSWER_BYTES (4 * (size_t)LIMIT_MESSAGE_BYTES + LIMIT_TABLE_BYTES)
#define MOST_DYING 8
/* How many of one user's sandboxes are served at once. */
#define MOST_SANDBOX_LANES 2

struct job {
	TAILQ_ENTRY(job) link;
	struct queue *queue;
	struct job_options options;
	struct helper helper;
	int output;
	unsigned int ticks;
};

TAILQ_HEAD(queue, job);
static struct queue waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct queue running = TAILQ_HEAD_INITIALIZER(running);
static sd_event_source *next_turn;

static void move_to(struct job *job, struct queue *queue)
{
	if (job->queue)
		TAILQ_REMOVE(job->queue, job, link);
	job->queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(queue, job, link);
	sd_event_source_set_enabled(next_turn, SD_EVENT_ONESHOT);
}

void job_cancel(struct job **pointer)
{
	AUTO_FREE struct job *job = TAKE(*pointer);

	if (!job)
		return;
	move_to(job, NULL);
	helper_stop(&job->helper);
	json_decref(job->options.input);
	close_fd(&job->output);
}

void job_result_done(struct job_result *result)
{
	json_decref(TAKE(result->answer));
	buffer_done(&result->bytes);
}

static void finish(struct job *job, struct job_result *result)
{
	const struct job_options options = job->options;

	job_cancel(&job);
	if (options.end)
		options.end(options.context, result);
	job_result_done(result);
}

static void read_answer(int output, struct job_result *result)
{
	struct buffer *bytes = &result->bytes;

	if (lseek(output, 0, SEEK_SET) < 0 || fd_read_all(output, ANSWER_BYTES, bytes) < 0)
		return;
	const char *newline = memchr(buffer_text(bytes), '\n', bytes->length);
	const size_t length = newline ? (size_t)(newline + 1 - bytes->data) : 0;
	result->answer = json_loadb(buffer_text(bytes), length, 0, NULL);
	buffer_drop_front(bytes, length);

	AUTO_FREE char *why = json_to_bytes(json_object_get(result->answer, "error"));
	const json_int_t code = json_get_integer(result->answer, "errno");
	const bool is_known = code == E2BIG || code == EACCES || code == ETIMEDOUT;
	if (json_is_true(json_object_get(result->answer, "ok")))
		result->code = 0;
	else if (why)
		result->code = fail(&result->error, is_known ? (int)-code : -EINVAL, "%s", why);
}

static void on_ended(void *context, int status, const char *how)
{
	struct job *job = context;
	struct job_result result = { .code = status == -ETIMEDOUT ? status : -EIO };

	error_set(&result.error, "%s without an answer", how);
	if (status == 0)
		read_answer(job->output, &result);
	finish(job, &result);
}

/* One that waits for a hung mount says so, but may be unable to exit. */
static void on_tick(void *context)
{
	struct job *job = context;
	char start[4 * sizeof(struct error)];
	const ssize_t length = pread(job->output, start, sizeof(start), 0);
	json_auto_t *answer = json_loadb(start, length > 0 ? (size_t)length : 0, 0, NULL);
	AUTO_FREE char *how =
		xasprintf("%s took too long, and was ended", helper_name(job->options.kind));

	if (json_get_integer(answer, "errno") == ETIMEDOUT)
		on_ended(job, 0, how);
	else if (++job->ticks == MOST_TICKS)
		on_ended(job, -ETIMEDOUT, how);
}

static int launch(struct job *job, struct error *error)
{
	const struct job_options *options = &job->options;
	AUTO_FREE char *text = options->input ? json_to_line(options->input)
					      : options->make_input(options->context);
	AUTO_CLOSE int input = memory_file(text);

	job->output = memory_file("");
	if (input < 0 || job->output < 0)
		return fail(error, -EAGAIN, "cgfenced is out of descriptors or memory. Try again");
	if (options->as_user && helpers_dying(options->user) >= MOST_DYING)
		return fail(error, -ETIMEDOUT,
			    "%d earlier jobs of this user still wait for a hung mount", MOST_DYING);
	const struct helper_options helper = { .kind = options->kind,
					       .user = options->user,
					       .as_user = options->as_user,
					       .input = input,
					       .output = job->output,
					       .fds = { options->fd },
					       .context = job,
					       .tick = on_tick,
					       .ended = on_ended };
	return helper_start(&job->helper, &helper, error);
}

static bool are_rivals(const struct job *a, const struct job *b)
{
	return a->options.kind == b->options.kind && a->options.user == b->options.user;
}

static bool must_wait(const struct job *job)
{
	const struct job *other;
	size_t sandboxes = 0;

	TAILQ_FOREACH(other, &running, link) {
		if (are_rivals(job, other) && other->options.lane == job->options.lane)
			return true;
		sandboxes += are_rivals(job, other) && other->options.lane > LANE_NARROWING;
	}
	return job->options.lane > LANE_NARROWING && sandboxes >= MOST_SANDBOX_LANES;
}

/* The rest of its lane goes to the back, so that lanes take turns. */
static void give_turn(struct job *job)
{
	const struct job *last = TAILQ_LAST(&waiting, queue);

	for (struct job *other = job, *next; other; other = next) {
		next = other == last ? NULL : TAILQ_NEXT(other, link);
		if (are_rivals(job, other) && other->options.lane == job->options.lane)
			move_to(other, other == job ? &running : &waiting);
	}
}

static int on_turn(UNUSED sd_event_source *source, UNUSED void *unused)
{
	struct job *job = TAILQ_FIRST(&waiting);
	struct job_result result = { 0 };

	while (job && must_wait(job))
		job = TAILQ_NEXT(job, link);
	if (!job)
		return 0;
	give_turn(job);
	result.code = launch(job, &result.error);
	if (result.code < 0)
		finish(job, &result);
	return 0;
}

struct job *job_start(const struct job_options *options)
{
	struct job *job = xcalloc(1, sizeof(*job));

	if (!next_turn && sd_event_add_defer(main_loop(), &next_turn, on_turn, NULL) < 0)
		abort();
	*job = (struct job){ .options = *options, .output = -1 };
	move_to(job, &waiting);
	return job;
}

static void keep_result(void *kept, struct job_result *result)
{
	SWAP(*(struct job_result *)kept, *result);
}

int job_run(struct job_options options, struct job_result *ret)
{
	options.end = keep_result;
	options.context = ret;
	*ret = (struct job_result){ .code = -EINPROGRESS };
	job_start(&options);
	while (ret->code == -EINPROGRESS)
		if (sd_event_run(main_loop(), UINT64_MAX) < 0)
			abort();
	return ret->code;
}
