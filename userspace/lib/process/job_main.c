#include "process/job_main.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "process/helper_main.h"
#include "process/stall.h"

#define PROMPT_US 250000
#define LOWEST_PRIORITY 19

static void give_way(UNUSED int signal)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call */
	setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
}

static int read_and_work(job_work *work, struct job_output *output, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = fd_read_all(STDIN_FILENO, SIZE_MAX / 2, &text);
	json_auto_t *input =
		result < 0 ? NULL : json_loadb(buffer_text(&text), text.length, 0, NULL);

	buffer_done(&text);
	return json_is_object(input) ? work(input, output, error)
				     : fail(error, -EINVAL, "its input is not a JSON object");
}

static int write_answer(const struct job_output *output, int result, const struct error *error)
{
	json_object_set_new(output->answer, "ok", json_boolean(result == 0));
	if (result < 0)
		json_object_update_new(output->answer,
				       json_pack("{so si}", "error", json_from_bytes(error->text),
						 "errno", -result));
	AUTO_FREE char *line = json_to_line(output->answer);
	return fd_write_all(STDOUT_FILENO, line, strlen(line))
		       ?: fd_write_all(STDOUT_FILENO, output->bytes.data, output->bytes.length);
}

/* The thread that waits for a hung mount may never return, so this one answers in its place. */
static void *watch_for_stall(void *watch)
{
	struct error error;

	do
		poll(NULL, 0, STALL_LOOK_MS);
	while (stall_watch_look(watch, &error) == 0);
	write_answer(&(struct job_output){ .answer = json_object() }, -ETIMEDOUT, &error);
	_exit(EXIT_SUCCESS);
}

int job_serve(enum helper_kind kind, char *const *arguments, job_work *work)
{
	static struct stall_watch watch = { .patience_ms = STALL_SECONDS * 1000 };
	const bool follows_paths =
		kind == HELPER_CEILING || kind == HELPER_LEFT || kind == HELPER_SETTINGS;
	struct error error;
	pthread_t watcher;

	if (follows_paths)
		stall_watch_open(&watch, getpid());
	helper_enter(kind, arguments);
	if (follows_paths && pthread_create(&watcher, NULL, watch_for_stall, &watch) == 0)
		pthread_detach(watcher);
	/* A hard job is one user's affair, and must not slow the others. */
	signal(SIGPROF, give_way);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value = { 0, PROMPT_US } }, NULL);

	json_auto_t *answer = json_object();
	struct job_output output = { .answer = answer };
	const int result = write_answer(&output, read_and_work(work, &output, &error), &error);
	buffer_done(&output.bytes);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
