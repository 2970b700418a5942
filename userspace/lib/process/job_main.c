#include "process/job_main.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "process/identity.h"

static int give_up_root(const char *uid, struct error *error)
{
	if (geteuid() != 0)
		return 0;
	return uid ? become_user((uid_t)strtoul(uid, NULL, 10), error) : become_service(error);
}

static int read_and_work(job_work *work, json_t *answer, struct error *error)
{
	json_auto_t *input = json_loadf(stdin, 0, NULL);

	return json_is_object(input) ? work(input, answer, error)
				     : fail(error, -EINVAL, "its input is not a JSON object");
}

int job_serve(char *const *arguments, job_work *work)
{
	json_auto_t *answer = json_object();
	struct error error;

	if (isatty(STDIN_FILENO)) {
		fprintf(stderr, "%s is a part of cgfenced, which starts it.\n", arguments[0]);
		return 2;
	}
	prctl(PR_SET_NAME, arguments[0]);
	const int result =
		give_up_root(arguments[1], &error) ?: read_and_work(work, answer, &error);
	json_object_set_new(answer, "ok", json_boolean(result == 0));
	if (result < 0)
		json_object_set_new(answer, "error", json_from_bytes(error.text));
	AUTO_FREE char *line = json_to_line(answer);
	return fputs(line, stdout) < 0 || fflush(stdout) != 0;
}
