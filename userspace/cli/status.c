#include "cli/ask.h"
#include "cli/command.h"
#include "cli/output.h"

static void print_in_words(const json_t *status)
{
	AUTO_FREE char *version = member_bytes(status, "version");
	AUTO_FREE char *problem = member_bytes(status, "problem");
	AUTO_FREE char *log_problem = member_bytes(status, "log_problem");

	if (json_is_true(json_object_get(status, "enforcing"))) {
		print_styled(STYLE_GOOD, "Enforcing:");
		print_line(" proven by a test denial.");
	} else {
		print_styled(STYLE_BAD, "Unhealthy:");
		print_line(" %s", problem);
	}
	if (json_is_true(json_object_get(status, "running")))
		print_line("cgfenced %s runs as process %lld. Your sandboxes: %lld.", version,
			   json_get_integer(status, "pid"), json_get_integer(status, "sandboxes"));
	if (*log_problem) {
		print_styled(STYLE_DOUBTFUL, "Event log:");
		print_line(" %s", log_problem);
	}
}

static int status(const struct arguments *arguments)
{
	json_auto_t *reply = NULL;
	struct error error;
	const bool running = ask_status(&reply, &error) == 0;

	if (!running)
		reply = json_pack("{s:b,s:o}", "enforcing", false, "problem",
				  json_from_bytes(error.text));
	json_object_del(reply, "ok");
	json_object_set_new(reply, "running", json_boolean(running));
	if (option_given(arguments, OPTION_JSON))
		print_json(reply);
	else
		print_in_words(reply);
	return json_is_true(json_object_get(reply, "enforcing")) ? EXIT_YES : EXIT_NO;
}

const struct cli_command cli_status = {
	.name = "status",
	.usage = "",
	.summary = "say whether the kernel is enforcing",
	.details =
		"Exits 0 only while the daemon answers and a real test denial has shown that the\n"
		"kernel enforces; otherwise 1. `cgfence doctor` looks for the cause.\n",
	.examples = "  cgfence status\n  cgfence status --json | jq .enforcing\n",
	.options = TAKES(JSON),
	.act = status,
};
