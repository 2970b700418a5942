#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/paths.h"
#include "base/sentence.h"
#include "base/text.h"
#include "cgfence/broker/held.h"
#include "cgfence/client/ask.h"
#include "cgfence/client/grant.h"
#include "cgfence/client/pending.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/run/event_stream.h"
#include "cgfence/run/signals.h"
#include "cgfence/view/held_view.h"
#include "cgfence/view/output.h"
#include "cgfence/view/time.h"

#define BRIEF_SECONDS 600
#define LOOK_BACK "30m"
/* A key that was on its way when the question changed was meant for the old one. */
#define SETTLE_MS 1000
#define MOST_REMEMBERED_LINES 500
#define KEYS "[m] 10 minutes  [t] this task  [a] always  %s[n] no  [q] quit"
#define HELD_KEYS "[y] approve this content  [n] no  [q] quit"
#define ERASE_LINE "\r\033[K"

struct watch {
	const char *only; /* a sandbox's name or id, or NULL */
	char *home;
	char *denials_since; /* a time as in events */
	struct pending_list pending;
	struct strlist printed; /* denials that are on the screen already */
	json_int_t seq;
	bool live; /* past the events from before it started */
	bool asking;
	bool disturbed; /* something was printed below the question */
	unsigned long asked_turn;
	int64_t deaf_until;
};

static void watch_done(struct watch *watch)
{
	free(watch->home);
	free(watch->denials_since);
	pending_list_done(&watch->pending);
	strlist_done(&watch->printed);
}

static bool is_news(struct watch *watch, const json_t *event, const char *line)
{
	const char *type = json_get_text(event, "type");

	if (text_equal(type, "request") || json_is_true(json_object_get(event, "quiet")))
		return false;
	if (!text_equal(type, "denial") && !text_equal(type, "unreachable"))
		return true;
	if (strlist_has(&watch->printed, line))
		return false;
	if (watch->printed.count == MOST_REMEMBERED_LINES)
		strlist_done(&watch->printed);
	strlist_add(&watch->printed, line);
	return true;
}

static bool is_stale_denial(const struct watch *watch, const json_t *event)
{
	return text_equal(json_get_text(event, "type"), "denial") &&
	       strcmp(json_get_text(event, "time") ?: "", watch->denials_since) < 0;
}

static void take_event(json_t *event, void *context)
{
	struct watch *watch = context;
	AUTO_FREE char *line = xasprintf("%s: %s", json_get_text(event, "sandbox") ?: "cgfenced",
					 json_get_text(event, "message") ?: "");

	watch->seq = json_get_integer(event, "seq");
	if (watch->only && !text_equal(json_get_text(event, "sandbox"), watch->only) &&
	    !text_equal(json_get_text(event, "sandbox_id"), watch->only))
		return;
	if (!is_stale_denial(watch, event))
		pending_take_event(&watch->pending, event);
	if (!watch->live || !is_news(watch, event, line))
		return;
	AUTO_FREE char *time = moment_for_people(json_get_text(event, "time") ?: "");
	AUTO_FREE char *safe = sentence_for_terminal(line);
	fputs(ERASE_LINE, stdout);
	print_styled(STYLE_PLAIN, "%s ", strrchr(time, ' ') ? strrchr(time, ' ') + 1 : time);
	puts(safe);
	watch->disturbed = true;
}

/* The id of the change that a request from git is about, or NULL. */
static const char *held_id(const struct pending *item)
{
	return item->reason ? text_after(item->reason, HELD_REASON) : NULL;
}

/* The request is the sandbox's word. What is shown and approved comes from the broker. */
static void drop_settled_changes(struct watch *watch)
{
	while (watch->pending.count && held_id(watch->pending.items)) {
		json_auto_t *change = held_read(watch->home, held_id(watch->pending.items));

		if (change)
			return;
		pending_drop_first(&watch->pending, true);
	}
}

static void print_held_question(const struct watch *watch)
{
	struct error error;

	putchar('\n');
	if (print_held(watch->home, held_id(watch->pending.items), &error) < 0)
		print_line("%s", error.text);
	fputs(HELD_KEYS, stdout);
}

static char *warning_for(const struct pending *item)
{
	json_auto_t *shown = NULL;
	struct error unused;

	if (ask_about("show", item->sandbox_id, &shown, &unused) < 0)
		return NULL;
	return grant_warning(shown, &item->access);
}

static void print_question(const struct watch *watch)
{
	const struct pending *item = watch->pending.items;
	AUTO_FREE char *words = access_in_words(&item->access, watch->home);
	AUTO_FREE char *warning = warning_for(item);

	/* The reason is the sandbox's own text: the question stands last, so none can pose as it.
	 */
	putchar('\n');
	if (item->reason)
		print_line("%s asks, and gives as its reason: %.300s", item->sandbox, item->reason);
	if (warning) {
		print_styled(STYLE_BAD, "%s", warning);
		putchar('\n');
	}
	print_styled(STYLE_BOLD, "Let %s %s?", item->sandbox, words);
	if (watch->pending.count > 1)
		printf(" (%zu more waiting)", watch->pending.count - 1);
	printf("\n" KEYS, access_can_widen(&item->access) ? "[f] whole folder  " : "");
}

static void redraw(struct watch *watch)
{
	drop_settled_changes(watch);
	const bool changed = watch->asked_turn != watch->pending.turn;

	if (changed && watch->asking)
		watch->deaf_until = deadline_in(SETTLE_MS);
	if (changed)
		tcflush(STDIN_FILENO, TCIFLUSH);
	if (changed || watch->disturbed) {
		fputs(ERASE_LINE, stdout);
		if (watch->pending.count && held_id(watch->pending.items))
			print_held_question(watch);
		else if (watch->pending.count)
			print_question(watch);
	}
	watch->asking = watch->pending.count > 0;
	watch->asked_turn = watch->pending.turn;
	watch->disturbed = false;
	fflush(stdout);
}

static int refuse(const struct pending *item, struct error *error)
{
	json_auto_t *request = client_request("refuse");
	json_auto_t *reply = NULL;

	json_object_set_new(request, "name", json_from_bytes(item->sandbox_id));
	json_object_set(request, "answers", item->request);
	return item->request ? ask(request, &reply, error) : 0;
}

/* -EAGAIN if the path leads somewhere else than was shown; the item then names that place. */
static int approve(struct pending *item, char key, struct error *error)
{
	AUTO_ACCESS struct access resolved = { 0 };
	json_auto_t *shown = NULL;
	json_auto_t *prepared = NULL;
	json_auto_t *grant = NULL;
	int result = ask_about("show", item->sandbox_id, &shown, error)
			     ?: grant_prepare(shown, &item->access, &prepared, error);

	if (result < 0)
		return result;
	if (access_from_json(prepared, &resolved) && !access_equal(&resolved, &item->access)) {
		access_done(&item->access);
		item->access.target = TAKE(resolved.target);
		return fail(error, -EAGAIN, "that path is really %s", item->access.target);
	}
	result = grant_give(shown, prepared, key == 'm' ? BRIEF_SECONDS : 0, item->request, &grant,
			    error);
	return result == 0 && key == 'a' ? grant_remember(shown, grant, true, error) : result;
}

static void decide(struct watch *watch, char key)
{
	struct pending *item = watch->pending.items;
	struct error error;

	fputs(ERASE_LINE, stdout);
	fflush(stdout);
	const int result = key == 'n' ? refuse(item, &error) : approve(item, key, &error);
	if (result < 0)
		print_styled(STYLE_BAD, "Not done: %s", error.text);
	else if (key == 'n')
		print_styled(STYLE_BAD, "Refused.");
	else
		print_styled(STYLE_GOOD, "Allowed %s.",
			     key == 'm'   ? "for 10 minutes"
			     : key == 't' ? "for this task"
					  : "now, and in later runs in that workspace");
	putchar('\n');
	/* After a failure the question stays, so that it can be tried again or refused. */
	if (result == 0 || key == 'n' || result == -ESRCH)
		pending_drop_first(&watch->pending, key == 'n');
	else
		watch->pending.turn++;
	watch->asking = false;
}

static void decide_held(struct watch *watch, char key)
{
	const struct pending *item = watch->pending.items;
	struct error error;

	fputs(ERASE_LINE, stdout);
	if (key == 'n') {
		held_remove(watch->home, held_id(item));
		refuse(item, &error);
		print_styled(STYLE_BAD, "Refused.");
	} else if (held_approve(watch->home, held_id(item), &error) < 0) {
		print_styled(STYLE_BAD, "Not done: %s", error.text);
	} else {
		print_styled(STYLE_GOOD, "Approved. The git command can be run again.");
	}
	putchar('\n');
	pending_drop_first(&watch->pending, true);
	watch->asking = false;
}

/* Returns false to quit. */
static bool take_keys(struct watch *watch)
{
	char keys[64];
	const ssize_t got = read(STDIN_FILENO, keys, sizeof(keys));

	if (got <= 0 || keys[0] == 'q')
		return false;
	/* Several bytes at once are a paste or an arrow key, not a decision. */
	const bool is_one_key = got == 1 || (got == 2 && keys[1] == '\n');
	if (!is_one_key || !watch->asking || deadline_left(watch->deaf_until) || !keys[0])
		return true;
	if (held_id(watch->pending.items)) {
		if (strchr("yn", keys[0]))
			decide_held(watch, keys[0]);
	} else if (strchr("mtan", keys[0])) {
		decide(watch, keys[0]);
	} else if (keys[0] == 'f' && access_can_widen(&watch->pending.items->access)) {
		access_widen(&watch->pending.items->access);
		watch->pending.turn++;
		watch->asking = false;
	}
	return true;
}

static void interact(struct watch *watch, int signal_fd)
{
	struct event_stream stream = { .socket_path = CONTROL_SOCKET,
				       .after = watch->seq,
				       .take = take_event,
				       .context = watch,
				       .client = CLIENT_INIT };

	for (bool going = true; going;) {
		redraw(watch);
		struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLIN },
					    { .fd = signal_fd, .events = POLLIN },
					    { .fd = stream.client.fd, .events = POLLIN } };
		poll(watched, COUNT_OF(watched), deadline_left(stream.due));
		going = !watched[1].revents && (!watched[0].revents || take_keys(watch));
		event_stream_read(&stream);
	}
	client_done(&stream.client);
	fputs(ERASE_LINE, stdout);
}

/* A request waits for as long as its sandbox runs. */
static const char *earliest_start(const json_t *listed, const char *latest)
{
	const json_t *sandbox;
	size_t i;

	json_array_foreach(json_object_get(listed, "sandboxes"), i, sandbox) {
		const char *started = json_get_text(sandbox, "started");

		if (started && strcmp(started, latest) < 0)
			latest = started;
	}
	return latest;
}

static int catch_up(struct watch *watch, struct error *error)
{
	json_auto_t *list = client_request("list");
	json_auto_t *request = client_request("events");
	json_auto_t *listed = NULL;
	int result = moment_from_since(LOOK_BACK, (struct timespec){ .tv_sec = time(NULL) },
				       &watch->denials_since, error);

	result = result ?: ask(list, &listed, error);
	if (result < 0)
		return result;
	json_object_set_new(request, "since",
			    json_string(earliest_start(listed, watch->denials_since)));
	result = ask_for_events(request, take_event, watch, error);
	watch->seq = json_get_integer(request, "after");
	watch->live = true;
	return result;
}

static int watch_command(const struct arguments *arguments)
{
	AUTO(watch_done)
	struct watch watch = { .only = option_value(arguments, OPTION_SANDBOX),
			       .home = own_home() };
	struct termios before;
	struct error error;
	sigset_t ending;

	if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &before) < 0)
		return complain(EXIT_NO_ANSWER,
				"`watch` needs a terminal. A script can use `cgfence "
				"events --follow --json` and `cgfence allow`.");
	const int result = catch_up(&watch, &error);
	if (result < 0)
		return ask_failed(result, &error);

	struct termios keywise = before;
	keywise.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keywise.c_cc[VMIN] = 1;
	keywise.c_cc[VSUSP] = _POSIX_VDISABLE;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGQUIT);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	AUTO_CLOSE int signal_fd = signalfd(-1, &ending, SFD_CLOEXEC);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &keywise);
	puts("Watching for denials and requests. Press q to quit.");
	interact(&watch, signal_fd);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
	return EXIT_YES;
}

const struct cli_command cli_watch = {
	.name = "watch",
	.usage = "",
	.summary = "see denials and requests live, and decide with one key",
	.details = "Run it in a second terminal. It asks about each request that has no answer,\n"
		   "and each denial of the last half hour that a grant could lift:\n\n"
		   "  m  allow for ten minutes\n"
		   "  t  allow for this task: until the sandbox ends\n"
		   "  a  allow always: also in later runs with that workspace and policy\n"
		   "  f  ask about its whole folder instead\n"
		   "  n  refuse\n"
		   "  q  quit\n\n"
		   "For new content that git has for a protected file it shows the diff, and y\n"
		   "approves that content alone.\n",
	.examples = "  cgfence watch\n  cgfence watch --sandbox fix-42\n",
	.options = TAKES(SANDBOX),
	.act = watch_command,
};
