#include "cgfence/setup/system_tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define OUTPUT_BYTES (16 << 20)
#define QUOTED_BYTES 600

char *system_tool_find(const char *root, const char *name)
{
	char folders[] = SYSTEM_PATH;

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s%s/%s", root, folder, name);

		if (access(path, X_OK) == 0)
			return TAKE(path);
	}
	return NULL;
}

/* The caller's variables stay out: a GRUB_CMDLINE_LINUX among them would reach the boot line. */
static int spawn(char *const *words, int output, int errors, pid_t *ret)
{
	char *const environment[] = { "PATH=" SYSTEM_PATH, "LC_ALL=C.UTF-8", NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	/* In a session of its own, Ctrl-C cannot end it in the middle of a write. */
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	const int code = posix_spawn(ret, words[0], &actions, &attributes, words, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -code;
}

static void read_back(int fd, struct buffer *into)
{
	lseek(fd, 0, SEEK_SET);
	fd_read_all(fd, OUTPUT_BYTES, into);
}

static const char *last_words(struct buffer *said)
{
	while (said->length && said->data[said->length - 1] == '\n')
		said->data[--said->length] = '\0';
	for (size_t i = 0; i < said->length; i++)
		if (said->data[i] == '\n')
			said->data[i] = ' ';
	return buffer_text(said) + (said->length > QUOTED_BYTES ? said->length - QUOTED_BYTES : 0);
}

int system_tool_run(char *const *words, struct buffer *output, struct error *error)
{
	AUTO_CLOSE int output_file = memfd_create("output", MFD_CLOEXEC);
	AUTO_CLOSE int error_file = memfd_create("errors", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer said = { 0 };
	int status = 0;
	pid_t pid;

	if (output_file < 0 || error_file < 0)
		return fail_errno(error, "cannot run %s", words[0]);
	const int result = spawn(words, output_file, error_file, &pid);
	if (result < 0)
		return fail(error, result, "cannot run %s: %s", words[0], strerror(-result));
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fail_errno(error, "cannot wait for %s", words[0]);
	read_back(output_file, output);
	if (status == 0)
		return 0;
	read_back(error_file, &said);
	return fail(error, -EIO, "%s failed: %s", basename(words[0]),
		    said.length ? last_words(&said) : "it gave no reason");
}
