/* Keeps cgfence-gateway running. The daemon never waits for it, and checks all that it says. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/boot_time.h"
#include "base/text.h"
#include "cgfenced/net/names_private.h"
#include "process/helper.h"

#define REPORTS_PER_TURN 32
/* More than the line can hold. */
#define REPORTS_PER_DRAIN 4096
#define MOST_LETTERS (4 * LIMIT_SANDBOXES)
#define FIRST_PAUSE_US 50000
#define MOST_DOUBLINGS 8
#define PROVEN_NS (2 * NANOSECONDS)
#define SETTLED_NS (10 * NANOSECONDS)

static void drop_letter(struct names *names)
{
	struct letter *letter = STAILQ_FIRST(&names->outbox);

	STAILQ_REMOVE_HEAD(&names->outbox, link);
	names->letters--;
	message_done(&letter->message);
	free(letter);
}

/* One that missed a letter could go on with rules that are gone, so it is replaced instead. */
static void flush(struct names *names)
{
	int result = 0;

	while (result == 0 && names->letters) {
		result = message_send(sd_event_source_get_io_fd(names->line),
				      &STAILQ_FIRST(&names->outbox)->message, MSG_DONTWAIT);
		if (result == 0)
			drop_letter(names);
	}
	if (names->pid > 0 && ((result < 0 && result != -EAGAIN) || names->letters > MOST_LETTERS))
		kill(names->pid, SIGKILL);
	sd_event_source_set_io_events(names->line, EPOLLIN | (result == -EAGAIN ? EPOLLOUT : 0));
}

void gateway_post(struct daemon *daemon, json_t *json, const int *fds, size_t fd_count)
{
	struct names *names = daemon->names;

	if (!names->line) {
		json_decref(json);
		return;
	}
	struct letter *letter = xcalloc(1, sizeof(*letter));
	letter->message = (struct message){ .json = json, .fd_count = fd_count };
	for (size_t i = 0; i < fd_count; i++)
		letter->message.fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, 0);
	STAILQ_INSERT_TAIL(&names->outbox, letter, link);
	names->letters++;
	flush(names);
}

static void take_refusal(struct sandbox *sandbox, const json_t *report)
{
	AUTO_NAME_LAYERS struct name_layers layers = names_layers_of(sandbox);
	AUTO_FREE char *name = json_to_bytes(json_object_get(report, "name"));
	AUTO_NAME_RULES struct name_rules rules = name_rules_find(&layers, name ?: "");
	struct name_verdict verdict = name_judge(&rules, 0, false);

	/* A grant may have come in between. */
	if (!verdict.fault)
		verdict = (struct name_verdict){ .fault = NAME_UNLISTED };
	verdict.allowed = json_is_true(json_object_get(report, "audited"));
	names_refuse_name(sandbox, report, rules.name, verdict);
}

static int take_reports(struct daemon *daemon, size_t most)
{
	for (size_t i = 0; i < most; i++) {
		AUTO_MESSAGE struct message message = { 0 };
		const int result = message_receive(sd_event_source_get_io_fd(daemon->names->line),
						   false, &message);

		if (result < 0)
			return result == -EAGAIN ? 0 : result;
		const char *op = json_get_text(message.json, "op");
		struct sandbox *sandbox = sandbox_by_handle(
			daemon, (uint32_t)json_get_integer(message.json, "handle"));
		if (!sandbox || !sandbox->names)
			continue;
		if (text_equal(op, "lease"))
			leases_answer(sandbox, message.json);
		else if (text_equal(op, "refused"))
			take_refusal(sandbox, message.json);
		else if (text_equal(op, "web"))
			names_refuse_web(sandbox, message.json);
	}
	return 0;
}

void names_drain(struct daemon *daemon)
{
	if (daemon->names && daemon->names->line)
		take_reports(daemon, REPORTS_PER_DRAIN);
}

/* Returns how it ended. */
static int reap(struct daemon *daemon)
{
	struct names *names = daemon->names;
	int status = 0;

	kill(names->pid, SIGKILL);
	waitpid(names->pid, &status, 0);
	/* If it left letters unread, the first read reports only that. */
	sd_event_source *line = names->line;
	getsockopt(sd_event_source_get_io_fd(line), SOL_SOCKET, SO_ERROR, &(int){ 0 },
		   &(socklen_t){ sizeof(int) });
	names->pid = 0;
	names_drain(daemon);
	names->line = sd_event_source_disable_unref(line);
	while (names->letters)
		drop_letter(names);
	return status;
}

static void restart_soon(struct names *names)
{
	names->failures = boot_time_now() - names->started > SETTLED_NS ? 0 : names->failures + 1;
	sd_event_source_set_time_relative(
		names->restart, (uint64_t)FIRST_PAUSE_US << MIN(names->failures, MOST_DOUBLINGS));
	sd_event_source_set_enabled(names->restart, SD_EVENT_ONESHOT);
}

static int on_line(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct daemon *daemon = context;

	(void)source, (void)fd;
	if (events & EPOLLOUT)
		flush(daemon->names);
	if (take_reports(daemon, REPORTS_PER_TURN) == 0)
		return 0;
	const int status = reap(daemon);
	publish_health(daemon, NULL, false,
		       GATEWAY_PROGRAM
		       " ended (%s %d). Names and web traffic wait for the next one.",
		       WIFEXITED(status) ? "status" : "signal",
		       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	restart_soon(daemon->names);
	return 0;
}

static _Noreturn void become_gateway(int program, int line)
{
	sigset_t none;

	sigemptyset(&none);
	program = fcntl(program, F_DUPFD_CLOEXEC, GATEWAY_LINE_FD + 1);
	if (setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
	    dup2(line, GATEWAY_LINE_FD) >= 0 && fcntl(GATEWAY_LINE_FD, F_SETFD, 0) == 0 &&
	    close_range(GATEWAY_LINE_FD + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
		fexecve(program, (char *[]){ GATEWAY_PROGRAM, NULL }, (char *[]){ NULL });
	_exit(EXIT_FAILURE);
}

static json_t *describe_settings(const struct daemon_settings *settings)
{
	return json_pack("{ss ss? si so so so}", "op", "settings", "proxy", settings->proxy,
			 "proxy_port", settings->proxy_port, "proxy_login",
			 json_from_bytes(settings->proxy_login), "no_proxy",
			 json_from_strlist(&settings->no_proxy), "ca_file",
			 json_from_bytes(settings->ca_file));
}

static int spawn(struct daemon *daemon)
{
	struct names *names = daemon->names;
	int pair[2];

	names->started = boot_time_now();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	AUTO_CLOSE int far_end = pair[1];
	const int result = watch_fd(daemon, &names->line, pair[0], EPOLLIN, on_line, daemon);
	if (result < 0)
		return result;
	const pid_t pid = fork();
	if (pid == 0)
		become_gateway(names->program, far_end);
	if (pid < 0) {
		names->line = sd_event_source_disable_unref(names->line);
		return -EAGAIN;
	}
	names->pid = pid;
	gateway_post(daemon, describe_settings(&daemon->settings), &names->maps.orig_dsts, 1);
	FOR_EACH_SANDBOX(sandbox, daemon)
		names_announce(sandbox);
	return 0;
}

static int on_restart(sd_event_source *source, uint64_t now, void *context)
{
	struct daemon *daemon = context;

	(void)source, (void)now;
	if (spawn(daemon) < 0)
		restart_soon(daemon->names);
	else
		publish_health(daemon, NULL, true, GATEWAY_PROGRAM " was started again.");
	return 0;
}

bool names_are_served(const struct daemon *daemon)
{
	const struct names *names = daemon->names;

	/* One that keeps dying would otherwise look well each time that it has just started. */
	return names->line && (names->failures < 2 || boot_time_now() - names->started > PROVEN_NS);
}

int gateway_process_start(struct daemon *daemon, struct error *error)
{
	struct names *names = daemon->names;

	names->program = helper_open_program(GATEWAY_PROGRAM);
	if (names->program < 0)
		return fail(error, -ENOENT,
			    "cannot find PREFIX/libexec/cgfence/" GATEWAY_PROGRAM
			    ". Install cgfence again");
	int result = sd_event_add_time(daemon->loop, &names->restart, CLOCK_MONOTONIC, UINT64_MAX,
				       1000, on_restart, daemon);
	if (result >= 0)
		result = spawn(daemon);
	return result < 0 ? fail(error, result, "cannot start " GATEWAY_PROGRAM ": %s",
				 strerror(-result))
			  : 0;
}

void gateway_process_stop(struct daemon *daemon)
{
	if (daemon->names->line)
		reap(daemon);
}
