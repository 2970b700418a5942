/* why and hook: telling the confined program, or the model behind it, what was blocked. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sentence.h"
#include "base/text.h"
#include "cgfence/client/access.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/run/confinement.h"
#include "cgfence/view/dropped.h"
#include "cgfence/view/output.h"
#include "policy/resolve/agent.h"
#include "rules/json.h"

#define MOST_TOLD 10
#define MOST_KEPT 1000
#define LARGEST_HOOK_INPUT (64 << 20)
#define CURSOR_FORMAT "1 "

/* The newest distinct denials, oldest first. */
struct recent {
	json_t *denials, *unreachable;
	struct strlist granted; /* a line for each grant, and for each that has ended */
	size_t most;
	bool with_quiet, only_blocked;
	size_t left_out, hushed;
	json_int_t newest_seq;
};

static void recent_done(struct recent *recent)
{
	json_decref(recent->denials);
	json_decref(recent->unreachable);
	strlist_done(&recent->granted);
}

/* The answer may have come long after `request` gave up. */
static void take_grant(struct recent *recent, const json_t *event)
{
	AUTO_ACCESS struct access access = { 0 };

	if (!access_from_json(event, &access))
		return;
	AUTO_FREE char *home = own_home();
	AUTO_FREE char *words = access_in_words(&access, home);
	AUTO_FREE char *safe = text_for_terminal(words);
	strlist_adopt(&recent->granted, xasprintf(text_equal(json_get_text(event, "type"), "grant")
							  ? "Granted: the sandbox may now %s.\n"
							  : "Ended: the grant to %s.\n",
						  safe));
}

/* Returns whether the oldest had to go. */
static bool keep_newest(json_t *events, json_t *event, size_t most)
{
	const json_t *earlier;
	size_t i;

	json_array_foreach(events, i, earlier)
		if (text_equal(json_get_text(earlier, "message"),
			       json_get_text(event, "message"))) {
			json_array_remove(events, i);
			break;
		}
	json_array_append(events, event);
	return json_array_size(events) > most && json_array_remove(events, 0) == 0;
}

static void take_event(json_t *event, void *context)
{
	struct recent *recent = context;
	const char *type = json_get_text(event, "type");

	recent->newest_seq = json_get_integer(event, "seq");
	if (text_equal(type, "grant") || text_equal(type, "revoke"))
		take_grant(recent, event);
	if (text_equal(type, "unreachable"))
		keep_newest(recent->unreachable, event, recent->most);
	if (!text_equal(type, "denial") ||
	    (recent->only_blocked && !text_equal(json_get_text(event, "verdict"), "denied")))
		return;
	if (json_is_true(json_object_get(event, "quiet")) && !recent->with_quiet) {
		recent->hushed++;
		return;
	}
	recent->left_out += keep_newest(recent->denials, event, recent->most);
}

static int gather(struct recent *recent, const char *sandbox, struct error *error)
{
	json_auto_t *request = client_request("events");

	recent->denials = json_array();
	recent->unreachable = json_array();
	if (sandbox)
		json_object_set_new(request, "sandbox", json_from_bytes(sandbox));
	if (recent->newest_seq)
		json_object_set_new(request, "after", json_integer(recent->newest_seq));
	return ask_for_events(request, take_event, recent, error);
}

/* The event's own hint is a command for the user, and would fail inside. */
static char *advice_for(const json_t *denial)
{
	AUTO_ACCESS struct access access = { 0 };

	if (self_is_confined() && json_object_get(denial, "risk"))
		return xstrdup("That is closed on purpose. Go on without it, and tell the user.");
	if (!self_is_confined() || !access_offered_by(denial, &access))
		return xstrdup(json_get_text(denial, "hint") ?: "");
	AUTO_FREE char *word = text_for_shell(access.target);
	return xasprintf("To ask the user: cgfence request --%s %s --reason 'what it is for'",
			 access.kind, word);
}

static void put_in_words(const struct recent *recent, struct buffer *text)
{
	const json_t *denial;
	size_t i;

	if (recent->left_out)
		buffer_add_text(text, "(There were earlier ones: `cgfence why --all`.)\n");
	json_array_foreach(recent->denials, i, denial) {
		AUTO_FREE char *message =
			sentence_for_terminal(json_get_text(denial, "message") ?: "");
		AUTO_FREE char *advice = advice_for(denial);
		AUTO_FREE char *safe_advice = sentence_for_terminal(advice);

		buffer_printf(text, "%s\n  %s\n", message, safe_advice);
	}
}

static void add_unreachable(const struct recent *recent, struct buffer *text)
{
	const json_t *event;
	size_t i;

	json_array_foreach(recent->unreachable, i, event) {
		AUTO_FREE char *message =
			sentence_for_terminal(json_get_text(event, "message") ?: "");

		buffer_printf(text, "Not blocked: %s\n", message);
	}
}

static void add_grants(const struct recent *recent, struct buffer *text)
{
	const struct strlist *lines = &recent->granted;

	for (size_t i = lines->count - MIN(lines->count, recent->most); i < lines->count; i++)
		buffer_add_text(text, lines->items[i]);
}

/* A sandbox that has ended still has its denials, but no policy. */
static void add_dropped(const char *sandbox, struct buffer *text)
{
	AUTO_POLICY struct policy policy = { 0 };
	json_auto_t *shown = NULL;
	struct error unused;

	if (ask_about("show", sandbox, &shown, &unused) < 0 ||
	    policy_from_json(json_object_get(shown, "policy"), &policy, &unused) < 0)
		return;
	AUTO_FREE char *dropped = dropped_in_words(&policy);
	if (*dropped)
		buffer_printf(text, "Dropped from its environment: %s\n", dropped);
}

static int why(const struct arguments *arguments)
{
	const bool all = option_given(arguments, OPTION_ALL);
	const char *sandbox = option_value(arguments, OPTION_SANDBOX);
	AUTO(recent_done)
	struct recent recent = { .most = all ? MOST_KEPT : MOST_TOLD, .with_quiet = all };
	AUTO_BUFFER struct buffer text = { 0 };
	struct error error;

	if (!sandbox && !self_is_confined())
		return complain(EXIT_NO_ANSWER, "this is not a sandbox, so cgfence blocks nothing "
						"here. To ask about one, add --sandbox NAME.");
	const int result = gather(&recent, sandbox, &error);
	if (result < 0)
		return ask_failed(result, &error);
	if (option_given(arguments, OPTION_JSON)) {
		json_array_extend(recent.denials, recent.unreachable);
		for (size_t i = 0; i < json_array_size(recent.denials); i++)
			print_json(json_array_get(recent.denials, i));
		return EXIT_YES;
	}
	put_in_words(&recent, &text);
	if (recent.hushed)
		buffer_add_text(&text, "Denials that the policy calls noise are left out: "
				       "`cgfence why --all`.\n");
	if (!text.length)
		buffer_add_text(&text,
				"cgfence has blocked nothing in this sandbox. Any \"Permission "
				"denied\" had another cause, such as a file's mode.\n");
	add_unreachable(&recent, &text);
	add_grants(&recent, &text);
	add_dropped(sandbox, &text);
	fputs(text.data, stdout);
	return EXIT_YES;
}

/* Where the hook keeps the last `seq` that it told. It is locked, as hooks run in parallel. */
static int open_cursor(json_int_t *ret_seq, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *shown = NULL;
	const int result = ask_about("show", NULL, &shown, error);

	if (result < 0)
		return result;
	AUTO_FREE char *tmp = member_bytes(json_object_get(shown, "policy"), "tmp");
	AUTO_FREE char *id = member_bytes(json_object_get(shown, "sandbox"), "id");
	AUTO_FREE char *path = xasprintf("%s/.cgfence-told-%s", *tmp ? tmp : "/tmp", id);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd < 0 || flock(fd, LOCK_EX) < 0)
		return fail_errno(error, "cannot open %s", path);
	fd_read_all(fd, 64, &text);
	*ret_seq = strtoll(text_after(buffer_text(&text), CURSOR_FORMAT) ?: "0", NULL, 10);
	return TAKE_FD(fd);
}

static void tell_model(const struct recent *recent, const char *event_name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (json_array_size(recent->denials))
		buffer_add_text(
			&text,
			"You run in a cgfence sandbox, which has just blocked the following. "
			"That is the user's policy, not a fault: do not retry or look for a "
			"way round. Go on without it, or ask.\n");
	else if (recent->granted.count)
		buffer_add_text(&text, "The user has changed your cgfence sandbox.\n");
	put_in_words(recent, &text);
	add_grants(recent, &text);
	if (json_array_size(recent->unreachable))
		buffer_add_text(&text,
				"Your cgfence sandbox let the following through, so asking for "
				"access would not help. It may work later.\n");
	add_unreachable(recent, &text);
	json_auto_t *line = json_pack("{s:{s:s,s:s}}", "hookSpecificOutput", "hookEventName",
				      event_name, "additionalContext", text.data);
	print_json(line);
}

/* Past its usage it always exits 0: an agent takes a failing hook for a veto. */
static int hook(const struct arguments *arguments)
{
	AUTO(recent_done) struct recent recent = { .most = MOST_TOLD, .only_blocked = true };
	AUTO_BUFFER struct buffer input = { 0 };
	struct error error;

	if (!agent_named(arguments->words[0]))
		return complain(EXIT_NO_ANSWER,
				"hook: name the agent: `gemini`, `claude` or `codex`.");
	const char *usual_event =
		text_equal(arguments->words[0], "gemini") ? "AfterTool" : "PostToolUse";
	if (!isatty(STDIN_FILENO))
		fd_read_all(STDIN_FILENO, LARGEST_HOOK_INPUT, &input);
	if (!self_is_confined())
		return EXIT_YES;
	AUTO_CLOSE int cursor = open_cursor(&recent.newest_seq, &error);
	if (cursor < 0 || gather(&recent, NULL, &error) < 0)
		return complain(EXIT_YES, "%s", error.text);
	lseek(cursor, 0, SEEK_SET);
	dprintf(cursor, CURSOR_FORMAT "%lld\n", recent.newest_seq);

	json_auto_t *call = json_loadb(buffer_text(&input), input.length, JSON_ALLOW_NUL, NULL);
	if (json_array_size(recent.denials) || json_array_size(recent.unreachable) ||
	    recent.granted.count)
		tell_model(&recent, json_get_text(call, "hook_event_name") ?: usual_event);
	return EXIT_YES;
}

const struct cli_command cli_why = {
	.name = "why",
	.usage = "",
	.summary = "from inside: say what was blocked lately, and why",
	.details =
		"Prints the sandbox's ten newest distinct denials, each with how to ask for it,\n"
		"then the servers that did not answer, its grants, and the variables it did not "
		"get.\n"
		"An error that is not among them had another cause, such as a file's mode.\n",
	.examples = "  cgfence why\n  cgfence why --all --sandbox fix-42\n",
	.options = TAKES(SANDBOX) | TAKES(ALL) | TAKES(JSON),
	.works_inside = true,
	.act = why,
};

const struct cli_command cli_hook = {
	.name = "hook",
	.usage = "(claude | codex | gemini)",
	.summary = "from inside: hand new denials to an agent's model",
	.details =
		"Is run by the agent after each tool call; `cgfence run` sets that up. It reads "
		"the\n"
		"agent's event on standard input, and prints the denials since its last call as\n"
		"context for the model. With none, or outside a sandbox, it prints nothing.\n",
	.examples = "  cgfence hook claude </dev/null\n",
	.least_words = 1,
	.most_words = 1,
	.works_inside = true,
	.act = hook,
	.choices = "claude codex gemini",
};
