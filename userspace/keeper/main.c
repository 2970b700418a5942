/*
 * cgfence-login: the keeper of one sandbox's login. It refreshes the real one, from outside. `run`
 * starts it with a listening socket for the gateway, and with this on its standard input:
 *
 *   {"parent":PID of `run`,"login":NAME,"folder":the user's,"own":the sandbox's,
 *    "words":as in base/keeper.h,"servers":the logins to MCP servers that the sandbox was given}
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_file.h"
#include "base/keeper.h"
#include "base/text.h"
#include "keeper/mcp.h"
#include "keeper/refresh.h"

#define MCP_PERIOD_MS 2000

static bool is_password(const char *given, const char *words)
{
	unsigned difference = 0;

	if (!given || strlen(given) != KEEPER_WORD_BYTES)
		return false;
	for (size_t i = 0; i < KEEPER_WORD_BYTES; i++)
		difference |= (unsigned)(given[i] ^ words[KEEPER_PASSWORD * KEEPER_WORD_BYTES + i]);
	return !difference;
}

static void serve_client(const struct store *store, const char *words)
{
	AUTO_CLOSE int client = accept4(KEEPER_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
	const struct timeval patience = { .tv_sec = 2 };
	AUTO_BUFFER struct buffer text = { 0 };

	if (client < 0 ||
	    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    fd_read_all(client, KEEPER_MESSAGE_BYTES, &text) < 0)
		return;
	json_auto_t *question = json_loads(buffer_text(&text), 0, NULL);
	if (!is_password(json_get_text(question, "password"), words))
		return;
	json_auto_t *answer = refresh_answer(store, question);

	json_object_set_new(answer, "proof", json_string(words + KEEPER_PROOF * KEEPER_WORD_BYTES));
	AUTO_FREE char *line = json_to_line(answer);
	fd_write_all(client, line, strlen(line));
}

/* It is not killed with `run`, which could be between spending a token and saving the next. */
static void serve(const struct store *store, const json_t *plan, int parent)
{
	struct pollfd waits[] = { { KEEPER_LISTENER_FD, POLLIN, 0 }, { parent, POLLIN, 0 } };
	const bool has_mcp = text_equal(store->kind->agent, "claude");
	AUTO_FREE char *own = json_to_bytes(json_object_get(plan, "own"));
	AUTO_FREE char *copy = xasprintf("%s/%s", own ?: "", store->kind->file);
	json_auto_t *known = json_incref(json_object_get(plan, "servers")) ?: json_object();
	struct mcp_logins mcp = { copy, known };

	/* A short run may be over already. */
	for (bool goes_on = true; goes_on;) {
		goes_on = parent >= 0 && json_get_integer(plan, "parent") == getppid();
		if (goes_on && poll(waits, COUNT_OF(waits), has_mcp ? MCP_PERIOD_MS : -1) > 0 &&
		    waits[0].revents)
			serve_client(store, json_get_text(plan, "words"));
		if (has_mcp)
			mcp_save_changes(store, &mcp);
	}
}

int main(void)
{
	json_auto_t *plan = isatty(STDIN_FILENO) ? NULL : json_from_fd(STDIN_FILENO);
	AUTO_FREE char *folder = json_to_bytes(json_object_get(plan, "folder"));
	const struct store store = { login_kind_named(json_get_text(plan, "login")), folder };
	AUTO_CLOSE int parent = (int)syscall(SYS_pidfd_open, getppid(), 0);

	if (!store.kind || !folder ||
	    strlen(json_get_text(plan, "words") ?: "") != KEEPER_WORD_COUNT * KEEPER_WORD_BYTES) {
		fputs("cgfence-login is a part of `cgfence run`, which starts it.\n", stderr);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	serve(&store, plan, parent);
	return EXIT_SUCCESS;
}
