#include "cgfence/run/signer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/variables.h"
#include "cgfence/run/git_settings.h"
#include "policy/parse/load.h"
#include "rules/find_rule.h"
#include "rules/json.h"
#include "rules/signing.h"

#define AGENT_VARIABLE "SSH_AUTH_SOCK"

static char *socket_path(const struct policy *policy)
{
	return xasprintf("%s" SIGNER_SOCKET, policy->tmp);
}

/* Whoever grants the whole agent means programs to use it. */
static bool passes_users_agent(const struct policy *policy)
{
	AUTO_FREE char *agent = realpath(getenv(AGENT_VARIABLE) ?: "", NULL);

	return agent && find_path_rule(policy, RULE_SOCKET, agent, false);
}

void signer_offer(const struct policy *policy, struct strlist *environment)
{
	if (!policy_has_signer(policy))
		return;
	AUTO_FREE char *path = socket_path(policy);
	AUTO_FREE char *gpg = own_program("cgfence-gpg");

	variables_set(environment, SIGNER_VARIABLE, path);
	if (!passes_users_agent(policy))
		variables_set(environment, AGENT_VARIABLE, path);
	if (gpg && policy_lists_use(policy, USE_GPG_SIGN))
		git_setting_add(environment, "gpg.openpgp.program", gpg);
}

static int start_listening(const struct policy *policy)
{
	AUTO_FREE char *path = socket_path(policy);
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

static int start(const struct policy *policy, const char *sandbox_id, bool nested)
{
	AUTO_FREE char *program = own_program("cgfence-signer");
	json_auto_t *plan = json_pack("{si ss ss so*}", "parent", getpid(), "sandbox", sandbox_id,
				      "daemon", nested ? INSIDE_SOCKET : CONTROL_SOCKET, "policy",
				      nested ? policy_to_json(policy) : NULL);
	AUTO_FREE char *text = json_to_line(plan);
	AUTO_CLOSE int input = memory_file(text);
	AUTO_CLOSE int listener = start_listening(policy);

	if (!program)
		return -ENOENT;
	return input < 0 ? input : listener < 0 ? listener : spawn(program, input, listener);
}

void signer_start(const struct policy *policy, const char *sandbox_id, bool nested,
		  struct strlist *notes)
{
	const int result = policy_has_signer(policy) ? start(policy, sandbox_id, nested) : 0;

	if (result < 0)
		strlist_adopt(notes, xasprintf("your keys cannot be used here, as cgfence-signer "
					       "did not start: %s",
					       strerror(-result)));
}
