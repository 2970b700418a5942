#include <errno.h>
#include <poll.h>

#include "base/sentence.h"
#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/view/output.h"
#include "cgfence/view/time.h"

#define RECONNECT_MS 250

static void print_sentence(const json_t *event, const char *key)
{
	AUTO_FREE char *safe = sentence_for_terminal(json_get_text(event, key) ?: "");

	print_escaped(STYLE_PLAIN, safe);
}

static void print_event(const json_t *event)
{
	const char *verdict = json_get_text(event, "verdict");
	const char *type = json_get_text(event, "type");
	const char *hint = json_get_text(event, "hint");
	AUTO_FREE char *time = moment_for_people(json_get_text(event, "time") ?: "");
	AUTO_FREE char *sandbox = member_bytes(event, "sandbox");
	AUTO_FREE char *comm = member_bytes(event, "comm");
	const json_int_t count = json_get_integer(event, "count");

	print_styled(STYLE_PLAIN, "%s ", time);
	print_styled(STYLE_BOLD, "%s ", *sandbox ? sandbox : "-");
	print_styled(text_equal(verdict, "denied") ? STYLE_BAD
		     : verdict                     ? STYLE_DOUBTFUL
						   : STYLE_PLAIN,
		     "%s ", verdict ?: type);
	if (*comm)
		print_styled(STYLE_PLAIN, "%s[%lld] ", comm, json_get_integer(event, "pid"));
	print_sentence(event, "message");
	if (count > 1 && verdict)
		printf(" (%lld times)", count);
	if (hint && *hint) {
		fputs("\n    ", stdout);
		print_sentence(event, "hint");
	}
	putchar('\n');
}

/* Flushes only when there is nothing to read, so that a long history is written in blocks. */
static int next_line(struct client *client, int timeout_ms, const char **ret)
{
	const int result = client_read_line(client, 0, ret);

	if (result != -ETIMEDOUT)
		return result;
	return fflush(stdout) == 0 ? client_read_line(client, timeout_ms, ret) : -EPIPE;
}

/* Keeps `request` ready to resume after the last event printed. Returns 0 at the end mark. */
static int print_stream(struct client *client, json_t *request, const struct arguments *arguments)
{
	const int timeout_ms =
		option_given(arguments, OPTION_FOLLOW) ? CLIENT_WAIT_FOREVER : ASK_TIMEOUT_MS;

	while (!ferror(stdout)) {
		const char *line = NULL;
		const int result = next_line(client, timeout_ms, &line);

		if (result < 0)
			return result;
		json_auto_t *event = json_loads(line, 0, NULL);
		if (json_is_true(json_object_get(event, "end")))
			return 0;
		if (!json_get_text(event, "type"))
			continue;
		json_object_set(request, "after", json_object_get(event, "seq"));
		if (option_given(arguments, OPTION_JSON))
			puts(line);
		else
			print_event(event);
	}
	return -EPIPE;
}

static int subscribe(struct client *client, const json_t *request, struct error *error)
{
	json_auto_t *reply = NULL;

	return ask_with(client, request, -1, ASK_TIMEOUT_MS, &reply, error);
}

static int resubscribe(struct client *client, const json_t *request, struct error *error)
{
	for (bool told = false; fflush(stdout) == 0; told = true) {
		poll(NULL, 0, RECONNECT_MS);
		const int result = subscribe(client, request, error);

		if (result == 0 || client_was_refused(result))
			return result;
		if (!told)
			remark("cgfenced has gone; waiting for it to come back");
	}
	return 0;
}

static int build_request(const struct arguments *arguments, json_t *request, struct error *error)
{
	const char *sandbox = option_value(arguments, OPTION_SANDBOX);
	const char *since = option_value(arguments, OPTION_SINCE);
	AUTO_FREE char *moment = NULL;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (since && moment_from_since(since, now, &moment, error) < 0)
		return -EINVAL;
	if (since)
		json_object_set_new(request, "since", json_string(moment));
	if (sandbox)
		json_object_set_new(request, "sandbox", json_from_bytes(sandbox));
	if (option_given(arguments, OPTION_FOLLOW))
		json_object_set_new(request, "follow", json_true());
	return 0;
}

static int events(const struct arguments *arguments)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request("events");
	struct error error;

	if (build_request(arguments, request, &error) < 0)
		return complain(EXIT_NO_ANSWER, "--since: %s", error.text);
	int result = subscribe(&client, request, &error);
	for (; result == 0; result = resubscribe(&client, request, &error)) {
		if (print_stream(&client, request, arguments) == 0)
			return EXIT_YES;
		if (ferror(stdout))
			return EXIT_NO_ANSWER;
		if (!option_given(arguments, OPTION_FOLLOW))
			return complain(EXIT_NO_ANSWER,
					"cgfenced broke off, so the list is not whole. Try again.");
	}
	return ask_failed(result, &error);
}

const struct cli_command cli_events = {
	.name = "events",
	.usage = "",
	.summary = "print what was blocked, and other events",
	.details =
		"Prints the logged events of your sandboxes (root: of all), oldest first, ended\n"
		"ones included. --follow goes on across restarts of the daemon.\n",
	.examples = "  cgfence events --since 10m\n"
		    "  cgfence events --follow --sandbox fix-42\n"
		    "  cgfence events --json | jq -r 'select(.type == \"denial\") | .target'\n",
	.options = TAKES(SANDBOX) | TAKES(SINCE) | TAKES(FOLLOW) | TAKES(JSON),
	.act = events,
};
