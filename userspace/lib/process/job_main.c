#include "process/job_main.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "process/helper_main.h"

#define PROMPT_US 250000
#define LOWEST_PRIORITY 19

static void give_way(int signal)
{
	(void)signal;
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

int job_serve(enum helper_kind kind, char *const *arguments, job_work *work)
{
	struct error error;

	helper_enter(kind, arguments);
	/* A hard job is one user's affair, and must not slow the others. */
	signal(SIGPROF, give_way);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value = { 0, PROMPT_US } }, NULL);

	json_auto_t *answer = json_object();
	struct job_output output = { .answer = answer };
	int result = read_and_work(work, &output, &error);
	json_object_set_new(answer, "ok", json_boolean(result == 0));
	if (result < 0)
		json_object_update_new(answer,
				       json_pack("{so si}", "error", json_from_bytes(error.text),
						 "errno", -result));
	AUTO_FREE char *line = json_to_line(answer);
	result = fd_write_all(STDOUT_FILENO, line, strlen(line))
			 ?: fd_write_all(STDOUT_FILENO, output.bytes.data, output.bytes.length);
	buffer_done(&output.bytes);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
