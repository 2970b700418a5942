/*
 * cgfence-engine: stands between one sandbox and the user's container engine, outside the sandbox
 * and as the user. `run` starts it with a listening socket, and with this on its standard input:
 *
 *   {"parent":PID of `run`,"sandbox":ID,"project":KEY,"engine":its socket,"own":the sandbox's,
 *    "authorities":PEM, if the gateway ends TLS}
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_file.h"
#include "cgfence/limits.h"
#include "engine/handlers.h"
#include "engine/hold.h"
#include "engine/system.h"
#include "rules/container.h"

#define LOOK_MS 30000
#define LONGEST_HOLD_SECONDS 150
#define SWEEP_SECONDS 120

static bool make_folder(struct filter *filter, const char *authorities)
{
	AUTO_FREE char *path = xasprintf("%s/" CONTAINERS_AUTHORITIES, filter->folder);
	AUTO_FREE char *alive = xasprintf("%s/" ALIVE_FILE, filter->folder);

	filter->has_authority = authorities;
	return mkdir(filter->folder, 0755) == 0 && chmod(filter->folder, 0755) == 0 &&
	       flock(open(alive, O_RDWR | O_CREAT | O_CLOEXEC, 0600), LOCK_EX) == 0 &&
	       (!authorities || file_replace(path, authorities, 0644) == 0);
}

static void serve_client(struct filter *filter, int client)
{
	AUTO(engine_session_done) struct session session = { .filter = filter, .client = client };

	close(ENGINE_LISTENER_FD);
	session_serve(&session);
}

/* Returns whether there was any client. Nothing is asked of the engine before one comes. */
static bool serve(struct session *own, int parent)
{
	struct pollfd waits[] = { { ENGINE_LISTENER_FD, POLLIN, 0 }, { parent, POLLIN, 0 } };
	bool was_used = false;

	for (int clients = 0; !waits[1].revents;) {
		while (waitpid(-1, NULL, WNOHANG) > 0)
			clients--;
		if (poll(waits, COUNT_OF(waits), was_used ? LOOK_MS : -1) == 0)
			holds_expire(own, LONGEST_HOLD_SECONDS);
		AUTO_CLOSE int client =
			waits[0].revents ? accept4(ENGINE_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC)
					 : -1;
		if (client < 0 || clients >= LIMIT_ENGINE_CLIENTS)
			continue;
		if (!was_used && engine_learn_version(own) == 0 && engine_learn(own) == 0)
			engine_sweep(own);
		was_used = true;
		const pid_t pid = fork();
		if (pid == 0) {
			signal(SIGTERM, SIG_DFL);
			serve_client(own->filter, client);
			_exit(EXIT_SUCCESS);
		}
		clients += pid > 0;
	}
	return was_used;
}

int main(void)
{
	json_auto_t *plan = isatty(STDIN_FILENO) ? NULL : json_from_fd(STDIN_FILENO);
	AUTO_FREE char *engine = json_to_bytes(json_object_get(plan, "engine"));
	AUTO_FREE char *own_socket = json_to_bytes(json_object_get(plan, "own"));
	AUTO_FREE char *folder =
		xasprintf(CONTAINERS_FOLDER "%s", json_get_text(plan, "sandbox") ?: "");
	struct filter filter = { .engine_socket = engine,
				 .own_socket = own_socket,
				 .folder = folder,
				 .sandbox = json_get_text(plan, "sandbox"),
				 .project = json_get_text(plan, "project") };
	AUTO(engine_session_done) struct session own = { .filter = &filter, .client = -1 };
	AUTO_CLOSE int parent = (int)syscall(SYS_pidfd_open, getppid(), 0);

	if (!engine || !own_socket || !filter.sandbox || !filter.project || parent < 0 ||
	    json_get_integer(plan, "parent") != getppid() || getpgrp() != getpid()) {
		fputs("cgfence-engine is a part of `cgfence run`, which starts it.\n", stderr);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	if (!make_folder(&filter, json_get_text(plan, "authorities")))
		return EXIT_FAILURE;
	const bool was_used = serve(&own, parent);

	close(ENGINE_LISTENER_FD);
	kill(0, SIGTERM);
	alarm(SWEEP_SECONDS);
	folder_remove(folder);
	if (was_used) {
		holds_expire(&own, 0);
		engine_sweep(&own);
	}
	return EXIT_SUCCESS;
}
