#include "cgfence/run/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "base/text.h"
#include "cgfence/run/desktop.h"
#include "cgfence/run/event_stream.h"
#include "cgfence/run/job_control.h"
#include "cgfence/run/notices.h"
#include "cgfence/run/scratch.h"
#include "cgfence/state/tmp_entries.h"

/* The daemon counts --ttl from a little earlier than we do. */
#define EXPIRY_SLACK_MS 2000

/* Where events are shown. */
struct outlets {
	const struct supervision *supervision;
	struct notices *notices;
	struct desktop desktop;
};

static void take_event(json_t *event, void *context)
{
	struct outlets *outlets = context;
	const struct supervision *supervision = outlets->supervision;

	if (!supervision->quiet)
		notices_add_event(event, outlets->notices);
	if (supervision->state_lasts && text_equal(json_get_text(event, "type"), "stop") &&
	    text_equal(json_get_text(event, "sandbox_id"), supervision->sandbox_id))
		tmp_entries_remember(supervision->policy, event);
	if (!supervision->nested && text_equal(json_get_text(event, "type"), "request") &&
	    !json_is_true(json_object_get(event, "refused")))
		desktop_notify(&outlets->desktop, event, supervision->policy);
}

/* The daemon does the same, but it may be away. */
static void kill_everything(const struct supervision *supervision)
{
	fd_write_all(supervision->kill_fd, "1", 1);
}

/* Whoever is at the other end of a pipe must notice when the command closes it. */
static void let_go_of_streams(void)
{
	AUTO_CLOSE int nothing = open("/", O_PATH | O_CLOEXEC);

	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
}

static void watch(const struct supervision *supervision, struct job_control *job, int signal_fd,
		  struct event_stream *stream, struct notices *notices)
{
	for (int64_t expiry = supervision->expiry; !job->ended;) {
		struct pollfd watched[] = { { .fd = signal_fd, .events = POLLIN },
					    { .fd = stream->client.fd, .events = POLLIN } };
		const int64_t due = deadline_earlier(deadline_earlier(expiry, job->due),
						     deadline_earlier(stream->due, notices->due));
		struct signalfd_siginfo received;

		poll(watched, COUNT_OF(watched), deadline_left(due));
		while (read(signal_fd, &received, sizeof(received)) == sizeof(received))
			job_control_handle_signal(job, &received);
		if (job->ended)
			break;
		if (deadline_left(expiry) == 0) {
			kill_everything(supervision);
			expiry = DEADLINE_NEVER;
		}
		job_control_tick(job);
		event_stream_read(stream);
		notices_tick(notices);
	}
}

static void end_broker(const struct supervision *supervision, bool is_over, struct notices *notices)
{
	AUTO_STRLIST struct strlist lines = { 0 };

	broker_finish(supervision->broker, is_over, &lines);
	FOR_EACH(line, &lines)
		if (!supervision->quiet)
			notices_add_line(notices, "cgfence: %s", *line);
}

static void clear_up(const struct supervision *supervision, const struct job_control *job,
		     struct event_stream *stream, struct notices *notices)
{
	kill_everything(supervision);
	if (WIFSIGNALED(job->status) && WTERMSIG(job->status) == SIGKILL &&
	    supervision->expiry >= 0 && deadline_left(supervision->expiry) < EXPIRY_SLACK_MS &&
	    !supervision->quiet)
		notices_add_line(notices, "cgfence: %s was ended, as its --ttl ran out.",
				 supervision->sandbox_name);
	const bool is_over = event_stream_drain(stream);
	if (!is_over && !supervision->quiet)
		notices_add_line(
			notices,
			"cgfence: cgfenced does not answer, so denials and what was left may be "
			"missing here. `cgfence events` will have them.");
	if (job->status != 0 && !job->interrupted)
		notices_add_hushed(notices);
	job_control_reclaim_terminal(job);
	end_broker(supervision, is_over, notices);
	const int result = scratch_remove(supervision->scratch);
	if (result < 0)
		notices_add_line(notices, "cgfence: cannot remove %s: %s", supervision->scratch,
				 strerror(-result));
	notices_finish(notices, supervision->sandbox_name);
}

static int exit_status(const struct job_control *job)
{
	if (WIFEXITED(job->status))
		return WEXITSTATUS(job->status);
	/* A shell abandons its loop or script on Ctrl-C only if its child died of that. */
	if (job->interrupted && WTERMSIG(job->status) == SIGINT)
		signals_suffer(SIGINT);
	return 128 + WTERMSIG(job->status);
}

int supervise(const struct supervision *supervision, struct error *error)
{
	struct notices notices;
	struct outlets outlets = { supervision, .notices = &notices };
	sigset_t all;

	signals_block(NULL);
	sigfillset(&all);
	AUTO_CLOSE int signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0)
		return fail_errno(error, "cannot watch for signals");
	struct job_control job =
		job_control_begin(supervision->child->pid, supervision->child->pidfd);
	struct event_stream stream = { .socket_path = supervision->socket_path,
				       .sandbox_id = supervision->sandbox_id,
				       .after = supervision->seq,
				       .take = take_event,
				       .context = &outlets,
				       .client = CLIENT_INIT };

	notices_init(&notices, STDERR_FILENO);
	notices.footer = supervision->footer;
	notices.policy = supervision->policy;
	let_go_of_streams();
	if (supervision->state_lasts)
		tmp_entries_hand_over(supervision->policy);
	child_release(supervision->child);
	/* It may have died or stopped while SIGCHLD was still thrown away. */
	job_control_handle_signal(&job, &(struct signalfd_siginfo){ .ssi_signo = SIGCHLD });
	watch(supervision, &job, signal_fd, &stream, &notices);
	clear_up(supervision, &job, &stream, &notices);
	close_fd(&job.terminal);
	return exit_status(&job);
}
