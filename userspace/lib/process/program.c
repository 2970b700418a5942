#include "process/program.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/variables.h"

#define MOST_OUTPUT_BYTES (16 << 20)
#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"

static int start(const struct program_call *call, const int streams[static 3], pid_t *ret)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
	posix_spawn_file_actions_addchdir_np(&actions, "/");
	const int code = posix_spawn(ret, call->arguments[0], &actions, NULL,
				     (char *const *)call->arguments, call->environment);
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

static int await(pid_t child, int patience_ms)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
	const bool is_late =
		pidfd >= 0 && poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, patience_ms) == 0;
	int status = 0;

	if (is_late)
		kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return is_late ? -ETIMEDOUT : WIFEXITED(status) ? WEXITSTATUS(status) : -ECHILD;
}

static int collect(int fd, struct buffer *into)
{
	lseek(fd, 0, SEEK_SET);
	return into ? fd_read_all(fd, MOST_OUTPUT_BYTES, into) : 0;
}

int program_run(const struct program_call *call)
{
	AUTO_CLOSE int input = memfd_create("input", MFD_CLOEXEC);
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
	pid_t child = 0;

	if (input < 0 || output < 0 || errors < 0)
		return -errno;
	int result = call->input ? fd_write_all(input, call->input->data, call->input->length) : 0;
	lseek(input, 0, SEEK_SET);
	result = result ?: start(call, (const int[]){ input, output, errors }, &child);
	if (result < 0)
		return result;
	const int status = await(child, call->patience_ms);
	return collect(output, call->output) ?: collect(errors, call->errors) ?: status;
}

char *system_program(const char *name)
{
	char folders[] = SYSTEM_PATH;

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}

void system_environment(struct strlist *ret)
{
	strlist_add(ret, "PATH=" SYSTEM_PATH);
	for (char *const *entry = environ; entry && *entry; entry++) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

		if (!variables_get(ret, name))
			strlist_add(ret, *entry);
	}
	ARRAY_PUSH(ret, NULL);
}
