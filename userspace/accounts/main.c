/*
 * cgfence-accounts: the userdb service that sandboxes may ask. systemd's own give a user their
 * password hash, or share a socket with methods that control the machine. This asks them as a user
 * who owns nothing. It gets a bound socket, and the map of socket tags for reading.
 */
#include <bpf/bpf.h>
#include <nss.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "accounts/lookup.h"
#include "base/file.h"
#include "process/helper_main.h"

#define LISTENER HELPER_FIRST_FD
#define SOCKET_TAGS HELPER_SECOND_FD
#define CALL_BYTES 4096
#define CALL_SECONDS 20
#define MOST_CALLS 256
#define MOST_CALLS_OF_SANDBOX 32

static struct call {
	pid_t pid; /* 0: the place is free */
	uint32_t sandbox;
} calls[MOST_CALLS];

/* A Varlink message ends with a NUL. */
static json_t *read_call(int fd)
{
	char text[CALL_BYTES];

	for (size_t length = 0; length < sizeof(text);) {
		const ssize_t got = read(fd, text + length, sizeof(text) - length);

		if (got <= 0)
			return NULL;
		length += (size_t)got;
		if (memchr(text, '\0', length))
			return json_loads(text, 0, NULL);
	}
	return NULL;
}

static _Noreturn void answer_and_exit(int fd)
{
	close(LISTENER);
	close(SOCKET_TAGS);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(CALL_SECONDS);
	json_auto_t *call = read_call(fd);
	json_auto_t *replies = accounts_answer(call);
	for (size_t i = 0; i < json_array_size(replies); i++) {
		AUTO_FREE char *text = json_dumps(json_array_get(replies, i), JSON_COMPACT);

		if (!text || fd_write_all(fd, text, strlen(text) + 1) < 0)
			break;
	}
	_exit(EXIT_SUCCESS);
}

static struct call *free_place_for(uint32_t sandbox)
{
	struct call *place = NULL;
	size_t own = 0;

	for (struct call *call = calls; call < calls + MOST_CALLS; call++) {
		if (call->pid && waitpid(call->pid, NULL, WNOHANG) != 0)
			call->pid = 0;
		if (!call->pid)
			place = call;
		else if (call->sandbox == sandbox)
			own++;
	}
	return own < MOST_CALLS_OF_SANDBOX ? place : NULL;
}

/* Every account lookup of the machine may come here, so this process never waits for a caller. */
static void serve(int fd)
{
	static const char nothing[] = "{\"error\":\"" NO_RECORD "\",\"parameters\":{}}";
	uint32_t sandbox = 0;

	bpf_map_lookup_elem(SOCKET_TAGS, &fd, &sandbox);
	struct call *place = free_place_for(sandbox);
	const pid_t pid = sandbox && place ? fork() : -1;
	if (pid == 0)
		answer_and_exit(fd);
	if (pid > 0)
		*place = (struct call){ pid, sandbox };
	else
		send(fd, nothing, sizeof(nothing), MSG_DONTWAIT);
}

int main(UNUSED int count, char **arguments)
{
	static const char *const databases[] = { "passwd", "group", "initgroups" };

	helper_enter(HELPER_ACCOUNTS, arguments);
	/* A sandbox reaches the other sources by itself, and would get their members twice. */
	for (size_t i = 0; i < COUNT_OF(databases); i++)
		__nss_configure_lookup(databases[i], "systemd");
	if (listen(LISTENER, SOMAXCONN) < 0) {
		perror("cgfence-accounts: cannot listen");
		return EXIT_FAILURE;
	}
	for (;;) {
		AUTO_CLOSE int fd = accept4(LISTENER, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0)
			serve(fd);
	}
}
