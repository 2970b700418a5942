#include "cli/ask.h"
#include "cli/boundary.h"
#include "cli/command.h"
#include "cli/describe.h"
#include "cli/moment.h"
#include "cli/output.h"
#include "policy/wire.h"
#include "run/confinement.h"
#include "util/text.h"

#define WIDEST_COMMAND 400

static void print_field(const char *label, const char *escaped)
{
	if (!*escaped)
		return;
	print_styled(STYLE_BOLD, "%-14s", label);
	puts(escaped);
}

static void print_heading(const json_t *sandbox, const struct policy *policy)
{
	AUTO_FREE char *name = describe_member(sandbox, "name");
	AUTO_FREE char *id = describe_member(sandbox, "id");
	AUTO_FREE char *owner = describe_owner(sandbox);
	AUTO_FREE char *age = moment_age(json_get_text(sandbox, "started") ?: "", time(NULL));
	AUTO_FREE char *about =
		xasprintf("%s (id %s), started %s ago for %s; processes: %lld, "
			  "denials: %lld",
			  name, id, age, owner, json_get_integer(sandbox, "processes"),
			  json_get_integer(sandbox, "denials"));
	AUTO_FREE char *command = describe_command(sandbox);
	AUTO_FREE char *purpose = describe_member(sandbox, "purpose");
	AUTO_FREE char *policy_name = text_for_terminal(policy->name);
	AUTO_FREE char *workspace = text_for_terminal(policy->workspace);

	shorten(command, WIDEST_COMMAND);
	print_field("Sandbox", about);
	print_field("Command", command);
	print_field("Purpose", purpose);
	print_field("Policy", policy_name);
	print_field("Workspace", workspace);
	if (policy->audit) {
		print_styled(STYLE_DOUBTFUL,
			     "Audit mode: the boundary below is reported on, not enforced.");
		putchar('\n');
	}
	putchar('\n');
}

static int show(const struct arguments *arguments)
{
	AUTO_POLICY struct policy policy = { 0 };
	json_auto_t *reply = NULL;
	struct error error;

	if (arguments->word_count == 0 && !self_is_confined())
		return complain(
			EXIT_NO_ANSWER,
			"show: outside a sandbox it needs a NAME. `cgfence ps` lists them.");
	const int result = ask_about("show", arguments->words[0], &reply, &error);
	if (result < 0)
		return ask_failed(result, &error);
	if (policy_from_json(json_object_get(reply, "policy"), &policy, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);

	json_t *sandbox = json_object_get(reply, "sandbox");
	if (option_given(arguments, OPTION_JSON)) {
		json_object_set_new(sandbox, "rules", boundary_to_json(&policy));
		print_json(sandbox);
	} else {
		print_heading(sandbox, &policy);
		boundary_print(&policy, option_given(arguments, OPTION_ALL));
	}
	return EXIT_YES;
}

const struct cli_command cli_show = {
	.name = "show",
	.usage = "[NAME]",
	.summary = "say what a sandbox can edit, read and reach",
	.details = "States a sandbox's boundary in plain words. NAME is a name or an id from\n"
		   "`cgfence ps`. Inside a sandbox, leave it out to see that one.\n",
	.examples = "  cgfence show fix-42\n  cgfence run -- cgfence show --all\n",
	.options = TAKES(ALL) | TAKES(JSON),
	.most_words = 1,
	.works_inside = true,
	.act = show,
};
