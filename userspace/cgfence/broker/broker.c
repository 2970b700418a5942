#include "cgfence/broker/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/broker/closing.h"
#include "cgfence/broker/requests.h"
#include "cgfence/client/ask.h"
#include "cgfence/limits.h"
#include "cgfence/run/scratch.h"
#include "rules/find_rule.h"
#include "rules/json.h"

#define CONTROL_FD 3
#define PATIENCE_MS 10000

enum {
	WATCH_CONTROL,
	WATCH_LISTENER,
	WATCH_FIRST_CLIENT,
};

struct connection {
	struct changes changes;
	bool has_rules;
};

struct server {
	const struct broker_plan *plan;
	struct session session;
	json_t *shown; /* the rules that the session has */
	struct pollfd watched[WATCH_FIRST_CLIENT + LIMIT_BROKER_CLIENTS];
	struct connection connections[LIMIT_BROKER_CLIENTS];
	size_t count;
};

static char *socket_path(const struct policy *policy)
{
	return xasprintf("%s" BROKER_SOCKET, policy->tmp);
}

static int start_listening(const struct policy *policy)
{
	AUTO_FREE char *path = socket_path(policy);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -1;
	return TAKE_FD(fd);
}

/* Once for each git command, since grants, reloads and the ceiling change them. */
static int refresh_rules(struct server *server, struct error *error)
{
	json_auto_t *shown = NULL;
	int result = ask_about("show", server->plan->sandbox_id, &shown, error);

	if (result < 0)
		return result;
	json_object_del(shown, "sandbox");
	if (json_equal(shown, server->shown))
		return 0;
	json_decref(TAKE(server->shown));
	result = session_set_rules(&server->session, shown, error);
	if (result == 0)
		server->shown = TAKE(shown);
	return result;
}

static json_t *answer(struct server *server, struct connection *connection,
		      const struct message *request)
{
	struct error error;

	if (request_needs_rules(request) && (!connection->has_rules || !server->shown)) {
		if (refresh_rules(server, &error) < 0)
			return verdict_to_reply(
				refusal("its rules cannot be checked (%s)", error.text), NULL);
		connection->has_rules = true;
	}
	return request_answer(&server->session, &connection->changes, request);
}

/* What `show` gives from inside, so that git goes on working while the daemon is down. */
static struct message starting_rules(const struct server *server)
{
	json_auto_t *rules = json_pack("{so}", "policy", policy_to_json(server->plan->policy));
	AUTO_FREE char *text = json_to_line(rules);
	const int file = memory_file(text);

	return (struct message){ .json = json_object(), .fds = { file }, .fd_count = file >= 0 };
}

static void drop_client(struct server *server, size_t index)
{
	struct pollfd *clients = server->watched + WATCH_FIRST_CLIENT;

	changes_done(&server->connections[index].changes);
	close(clients[index].fd);
	server->count--;
	clients[index] = clients[server->count];
	server->connections[index] = server->connections[server->count];
}

static void serve_client(struct server *server, size_t index)
{
	const int fd = server->watched[WATCH_FIRST_CLIENT + index].fd;
	AUTO_MESSAGE struct message request = { 0 };
	AUTO_MESSAGE struct message reply = { 0 };

	const bool is_whole = message_receive(fd, true, &request) == 0;
	if (is_whole && text_equal(json_get_text(request.json, "op"), "rules"))
		reply = starting_rules(server);
	else if (is_whole)
		reply.json = answer(server, &server->connections[index], &request);
	if (!reply.json || message_send(fd, &reply, MSG_DONTWAIT) < 0)
		drop_client(server, index);
}

static void accept_client(struct server *server)
{
	const int fd = accept4(server->watched[WATCH_LISTENER].fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return;
	server->watched[WATCH_FIRST_CLIENT + server->count] =
		(struct pollfd){ .fd = fd, .events = POLLIN };
	server->connections[server->count++] = (struct connection){ 0 };
}

/* Until `run` speaks or goes. */
static void serve(struct server *server)
{
	while (!server->watched[WATCH_CONTROL].revents) {
		server->watched[WATCH_LISTENER].events =
			server->count < LIMIT_BROKER_CLIENTS ? POLLIN : 0;
		if (poll(server->watched, WATCH_FIRST_CLIENT + server->count, -1) < 0)
			continue;
		for (size_t i = server->count; i-- > 0;)
			if (server->watched[WATCH_FIRST_CLIENT + i].revents)
				serve_client(server, i);
		if (server->watched[WATCH_LISTENER].revents & POLLIN)
			accept_client(server);
	}
	while (server->count)
		drop_client(server, 0);
}

static int tell(int fd, json_t *json)
{
	AUTO_MESSAGE struct message message = { .json = json };

	return message_send(fd, &message, 0);
}

static void finish(struct session *session, const char *scratch)
{
	AUTO_MESSAGE struct message order = { 0 };
	AUTO_STRLIST struct strlist lines = { 0 };

	/* `run` was killed, and cannot clear up. */
	if (message_receive(CONTROL_FD, false, &order) < 0)
		scratch_remove(scratch);
	if (json_is_true(json_object_get(order.json, "over")))
		repositories_close(&session->repositories);
	closing_lines(session, &lines);
	session_done(session);
	tell(CONTROL_FD, json_pack("{so}", "lines", json_from_strlist(&lines)));
}

/* Off the terminal and its signals, and holding nothing open that another process waits on. */
static bool detach(int control)
{
	const int null = open("/dev/null", O_RDWR);
	struct rlimit limit;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	return dup2(control, CONTROL_FD) == CONTROL_FD &&
	       fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC) == 0 &&
	       close_range(CONTROL_FD + 1, ~0U, 0) == 0 && setsid() >= 0 && chdir("/") == 0;
}

static void find_starts(const struct broker_plan *plan, struct strlist *ret)
{
	strlist_add(ret, plan->policy->workspace);
	FOR_EACH(folder, plan->write_folders) {
		AUTO_FREE char *real = realpath(*folder, NULL);
		struct stat status;

		if (real && stat(real, &status) == 0 && S_ISDIR(status.st_mode))
			strlist_add(ret, real);
	}
}

static _Noreturn void become_broker(const struct broker_plan *plan, int control)
{
	static struct server server;
	static struct strlist starts;
	AUTO_FREE char *path = socket_path(plan->policy);
	/* The snapshots are taken even if the policy has no use for the broker. */
	const bool is_wanted = find_path_rule(plan->policy, RULE_SOCKET, path, false);

	if (!detach(control))
		_exit(1);
	server.plan = plan;
	server.watched[WATCH_CONTROL] = (struct pollfd){ .fd = CONTROL_FD, .events = POLLIN };
	server.watched[WATCH_LISTENER].fd = is_wanted ? start_listening(plan->policy) : -1;
	find_starts(plan, &starts);
	server.session = (struct session){ .home = plan->policy->home,
					   .starts = &starts,
					   .sandbox_name = plan->sandbox_name,
					   .umask = umask(0) };
	umask(server.session.umask);
	repositories_open(plan->policy->home, &starts, &server.session.repositories);
	if (plan->policy->original)
		repositories_inherit(&server.session.repositories, plan->policy->home,
				     plan->policy->original);
	tell(CONTROL_FD, json_object());
	serve(&server);
	finish(&server.session, plan->policy->tmp);
	_exit(0);
}

static int await(const struct broker *broker, struct message *ret)
{
	struct pollfd readable = { .fd = broker->control, .events = POLLIN };

	TEMP_FAILURE_RETRY(poll(&readable, 1, PATIENCE_MS));
	return message_receive(broker->control, false, ret);
}

/* One that does not answer may be waiting for a hung mount, and so is not waited for. */
static void let_go(struct broker *broker, bool has_answered)
{
	if (!has_answered)
		kill(broker->pid, SIGKILL);
	waitpid(broker->pid, NULL, has_answered ? 0 : WNOHANG);
	close_fd(&broker->control);
}

void broker_start(const struct broker_plan *plan, struct broker *ret, struct strlist *notes)
{
	AUTO_MESSAGE struct message ready = { 0 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
		*ret = (struct broker){ .pid = fork(), .control = ends[0] };
		if (ret->pid == 0)
			become_broker(plan, ends[1]);
		close(ends[1]);
		if (ret->pid > 0 && await(ret, &ready) == 0)
			return;
		if (ret->pid > 0)
			let_go(ret, false);
		close_fd(&ret->control);
	}
	strlist_add(notes,
		    "git cannot change protected files here, as the process that checks such "
		    "changes did not start");
}

void broker_finish(struct broker *broker, bool is_over, struct strlist *lines)
{
	AUTO_MESSAGE struct message last = { 0 };

	if (broker->control < 0)
		return;
	const bool has_answered = tell(broker->control, json_pack("{sb}", "over", is_over)) == 0 &&
				  await(broker, &last) == 0;
	if (has_answered)
		json_to_strlist(json_object_get(last.json, "lines"), lines);
	else
		strlist_add(lines, "which protected files git changed is not known. Look at `git "
				   "reflog` and for new repositories before you work there.");
	let_go(broker, has_answered);
}
