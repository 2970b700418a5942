#include "cgfence/client/as_user.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "cgfence/run/child.h"
#include "control/client.h"
#include "process/stall.h"
#include "process/watchdog.h"

#define WORK_TIMEOUT_MS 30000
#define NOBODY_GID 65534

static int become(uid_t uid, struct error *error)
{
	const struct passwd *user = getpwuid(uid);
	const gid_t gid = user ? user->pw_gid : NOBODY_GID;

	if ((user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) < 0 ||
	    setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
		return fail_errno(error, "cannot take the identity of user %u", uid);
	/* The memory is still root's. */
	prctl(PR_SET_DUMPABLE, 0);
	return 0;
}

/* Gives up root's terminal, descriptors, folder and variables. */
static int leave_everything(int channel, struct error *error)
{
	const struct descriptors kept = { &channel, 1, 1 };
	const int nothing = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (nothing < 0 || dup2(nothing, fd) < 0)
			return fail_errno(error, "cannot open /dev/null");
	if (setsid() < 0 || chdir("/") < 0 || clearenv() != 0 ||
	    descriptors_close_others(&kept) < 0)
		return fail_errno(error, "cannot set a process apart");
	return 0;
}

static _Noreturn void work_and_reply(uid_t uid, user_work *work, const void *input, int channel)
{
	json_t *answer = json_object();
	struct error error;
	const bool ok = leave_everything(channel, &error) == 0 && become(uid, &error) == 0 &&
			work(input, answer, &error) == 0;

	json_object_set_new(answer, "ok", json_boolean(ok));
	if (!ok)
		json_object_set_new(answer, "error", json_from_bytes(error.text));
	const char *line = json_to_line(answer);
	_exit(fd_write_all(channel, line, strlen(line)) < 0);
}

static int read_answer(struct client *channel, pid_t pid, uid_t uid, json_t **ret,
		       struct error *error)
{
	AUTO(stall_watch_done)
	struct stall_watch watch = { .pid = pid, .patience_ms = STALL_SECONDS * 1000 };
	const int64_t deadline = deadline_in(WORK_TIMEOUT_MS);
	const char *line = NULL;
	int result;

	while ((result = client_read_line(channel, STALL_LOOK_MS, &line)) == -ETIMEDOUT &&
	       deadline_left(deadline))
		if (stall_watch_look(&watch, error) < 0)
			return -EIO;
	json_auto_t *answer = result == 0 ? json_loads(line, 0, NULL) : NULL;

	if (json_is_true(json_object_get(answer, "ok"))) {
		*ret = TAKE(answer);
		return 0;
	}
	AUTO_FREE char *reason = json_to_bytes(json_object_get(answer, "error"));
	if (reason)
		return fail(error, -EINVAL, "%s", reason);
	return fail(error, -EIO, "the process that reads user %u's files was stopped or hung", uid);
}

static int in_child(uid_t uid, user_work *work, const void *input, json_t **ret,
		    struct error *error)
{
	AUTO_CLIENT struct client channel = CLIENT_INIT;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(error, "cannot make a socket");
	channel.fd = pair[0];
	const pid_t pid = fork();
	if (pid == 0)
		work_and_reply(uid, work, input, pair[1]);
	close_fd(&pair[1]);
	if (pid < 0)
		return fail_errno(error, "cannot start a process");
	const int result = read_answer(&channel, pid, uid, ret, error);
	kill(pid, SIGKILL);
	/* One that hangs in the user's own filesystem may not even die. */
	waitpid(pid, NULL, result == -EIO ? WNOHANG : 0);
	return result;
}

struct own_work {
	user_work *work;
	const void *input;
	json_t *answer;
	struct error *error;
};

static int do_own_work(void *context)
{
	const struct own_work *own = context;

	return own->work(own->input, own->answer, own->error);
}

int as_user(uid_t uid, user_work *work, const void *input, json_t **ret, struct error *error)
{
	if (uid != geteuid())
		return in_child(uid, work, input, ret, error);
	json_auto_t *answer = json_object();
	struct own_work own = { work, input, answer, error };
	struct watched_work watched = { .function = do_own_work, .context = &own };

	/* To a caller, -ETIMEDOUT would mean that the daemon did not answer. */
	if (watchdog_run(&watched, error) < 0)
		return -EIO;
	if (watched.result == 0)
		*ret = TAKE(answer);
	return watched.result;
}
