#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/view/machine.h"
#include "cgfence/view/output.h"

/* NULL if all is well. The caller frees it. */
static char *ailment_of(const json_t *status)
{
	if (!json_is_true(json_object_get(status, "enforcing")))
		return member_bytes(status, "problem");
	if (json_is_false(json_object_get(status, "gateway")))
		return xstrdup(
			"cgfence-gateway is down, so its sandboxes cannot use host names. They "
			"stay confined, and cgfenced keeps restarting it; `cgfence events` "
			"as root says how it ended.");
	AUTO_STRLIST struct strlist problems = { 0 };
	char *obstacle = json_to_bytes(json_object_get(status, "start_problem"));

	json_to_strlist(json_object_get(status, "problems"), &problems);
	if (obstacle)
		strlist_adopt(&problems, obstacle);
	return problems.count ? strlist_join(&problems, " ") : NULL;
}

static void print_in_words(const json_t *status)
{
	AUTO_FREE char *version = member_bytes(status, "version");
	AUTO_FREE char *problem = ailment_of(status);
	AUTO_STRLIST struct strlist warnings = { 0 };
	AUTO_FREE char *log_problem = member_bytes(status, "log_problem");

	if (!problem) {
		print_styled(STYLE_GOOD, "Enforcing:");
		print_line(" proven by a test denial.");
	} else {
		print_styled(STYLE_BAD, "Unhealthy:");
		print_line(" %s", problem);
	}
	if (json_is_true(json_object_get(status, "running")))
		print_line("cgfenced %s runs as process %lld. Your sandboxes: %lld.", version,
			   json_get_integer(status, "pid"), json_get_integer(status, "sandboxes"));
	machine_print(status);
	machine_problems(status, &warnings);
	FOR_EACH(warning, &warnings) {
		print_styled(STYLE_DOUBTFUL, "Warning:");
		print_line(" %s", *warning);
	}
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
	AUTO_FREE char *ailment = ailment_of(reply);
	json_object_set_new(reply, "healthy", json_boolean(!ailment));
	if (option_given(arguments, OPTION_JSON))
		print_json(reply);
	else
		print_in_words(reply);
	return ailment ? EXIT_NO : EXIT_YES;
}

const struct cli_command cli_status = {
	.name = "status",
	.usage = "",
	.summary = "say whether the kernel is enforcing",
	.details =
		"Exits 0 only while the daemon answers, a real test denial has shown that the\n"
		"kernel enforces, sandboxes can start and every promise is kept; otherwise 1. "
		"Also\n"
		"shows the ceiling and the bundle's serial. `cgfence doctor` looks for causes.\n",
	.examples = "  cgfence status\n  cgfence status --json | jq .healthy\n",
	.options = TAKES(JSON),
	.act = status,
};
