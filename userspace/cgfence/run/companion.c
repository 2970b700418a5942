#include "cgfence/run/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/keeper.h"
#include "base/signer.h"
#include "policy/parse/load.h"
#include "rules/container.h"

_Static_assert(KEEPER_LISTENER_FD == SIGNER_LISTENER_FD && ENGINE_LISTENER_FD == SIGNER_LISTENER_FD,
	       "all get their socket in one way");

int companion_listen(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	return TAKE_FD(fd);
}

/* Off the terminal, so that neither its signals nor a prompt for a passphrase come near it. */
static int spawn(char *program, int plan, int listener)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t pid;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, plan, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, listener, SIGNER_LISTENER_FD);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, "/");
	const int code = posix_spawn(&pid, program, &actions, &attributes,
				     (char *[]){ program, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -code;
}

int companion_start(const char *name, json_t *plan, int listener)
{
	json_object_set_new(plan, "parent", json_integer(getpid()));
	AUTO_FREE char *program = own_program(name);
	AUTO_FREE char *text = json_to_line(plan);
	AUTO_CLOSE int input = memory_file(text);

	if (!program)
		return -ENOENT;
	return input < 0 ? input : listener < 0 ? listener : spawn(program, input, listener);
}
