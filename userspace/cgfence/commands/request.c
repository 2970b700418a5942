/* `cgfence request`. */
#include <errno.h>

#include "cgfence/client/access.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/run/confinement.h"
#include "cgfence/view/output.h"
#include "cgfence/view/time.h"
#include "policy/resolve/resolution.h"

/* Shorter than the two minutes after which agents give up on a command. */
#define DEFAULT_WAIT_SECONDS 90
#define LONGEST_WAIT_SECONDS 86400

static int report(const struct arguments *arguments, const json_t *asked, const json_t *answer)
{
	const bool granted = json_is_true(json_object_get(answer, "granted"));

	if (option_given(arguments, OPTION_JSON)) {
		json_auto_t *line =
			json_pack("{s:O?,s:O?}", "request", json_object_get(asked, "request"),
				  "granted", json_object_get(answer, "granted"));

		print_json(line);
	} else {
		puts(granted  ? "Granted. Try again now."
		     : answer ? "Refused. Go on without it, and do not look for a way round."
			      : "No answer yet. Tell the user what you need: they can still grant "
				"it "
				"with `cgfence watch`.");
	}
	return granted ? EXIT_YES : answer ? EXIT_NO : EXIT_NO_ANSWER;
}

/* The user should see, and `allow` should match, the place itself. */
static void follow_links(struct access *access)
{
	AUTO(resolution_cache_done) struct resolution_cache cache = { 0 };
	AUTO_FREE char *typed = TAKE(access->target);

	access->target = *typed == '/' ? resolution_target(&cache, typed) : TAKE(typed);
}

static int plead(const struct arguments *arguments)
{
	const char *reason = option_value(arguments, OPTION_REASON);
	AUTO_CLIENT struct client client = CLIENT_INIT;
	AUTO_ACCESS struct access access = { 0 };
	json_auto_t *request = client_request("request");
	json_auto_t *asked = NULL;
	json_auto_t *answer = NULL;
	time_t seconds = DEFAULT_WAIT_SECONDS;
	struct error error;

	if (access_from_arguments(arguments, &access, &error) < 0 ||
	    option_duration(arguments, OPTION_WAIT, &seconds, &error) < 0)
		return complain(EXIT_NO_ANSWER, "request: %s", error.text);
	if (!reason)
		return complain(EXIT_NO_ANSWER, "request: say what it is for, with --reason TEXT.");
	if (!self_is_confined())
		return complain(
			EXIT_NO_ANSWER,
			"`request` is for inside a sandbox. From here, use `cgfence allow`.");
	follow_links(&access);
	access_to_json(&access, request);
	json_object_set_new(request, "reason", json_from_bytes(reason));
	int result = ask_with(&client, request, -1, ASK_TIMEOUT_MS, &asked, &error);
	if (result < 0)
		return ask_failed(result, &error);
	remark("asked the user, who answers in `cgfence watch`");
	seconds = seconds < LONGEST_WAIT_SECONDS ? seconds : LONGEST_WAIT_SECONDS;
	result = client_read_reply(&client, (int)seconds * 1000, &answer, &error);
	if (result < 0 && result != -ETIMEDOUT)
		return ask_failed(result, &error);
	return report(arguments, asked, answer);
}

const struct cli_command cli_request = {
	.name = "request",
	.usage = "",
	.summary = "from inside: ask the user for one more thing",
	.details = "Asks the user to allow one thing, and waits for the answer. Exits 0 if it is\n"
		   "granted, 1 if it is refused, and 2 if no answer came in time. The user can\n"
		   "still answer later, and `cgfence why` then says so.\n",
	.examples = "  cgfence request --read ~/reference --reason 'the API is described there'\n",
	.options = TAKES_ACCESS | TAKES(REASON) | TAKES(WAIT) | TAKES(JSON),
	.works_inside = true,
	.act = plead,
};
