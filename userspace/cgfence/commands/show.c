#include <inttypes.h>

#include "base/text.h"
#include "cgfence/client/access.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/run/confinement.h"
#include "cgfence/view/describe.h"
#include "cgfence/view/dropped.h"
#include "cgfence/view/output.h"
#include "cgfence/view/policy_summary.h"
#include "cgfence/view/time.h"
#include "rules/json.h"

#define WIDEST_COMMAND 400

static void print_field(const char *label, const char *escaped)
{
	if (!*escaped)
		return;
	print_styled(STYLE_BOLD, "%-14s", label);
	puts(escaped);
}

static void print_expiry(const json_t *object)
{
	const char *expires = json_get_text(object, "expires");
	AUTO_FREE char *moment = expires ? moment_for_people(expires) : NULL;

	print_line("until %s", moment ?: "it ends");
}

static void print_grants(const json_t *grants, const char *home)
{
	const json_t *grant;
	size_t i;

	json_array_foreach(grants, i, grant) {
		AUTO_ACCESS struct access access = { 0 };
		AUTO_FREE char *id = member_bytes(grant, "id");
		AUTO_FREE char *words =
			access_from_json(grant, &access) ? access_in_words(&access, home) : NULL;

		print_styled(STYLE_BOLD, "%-14s", i ? "" : "Grants");
		print_styled(STYLE_PLAIN, "%s: may %s, ", id, words ?: "?");
		print_expiry(grant);
	}
}

static void print_limits(const struct policy *policy)
{
	const struct limits *limits = &policy->limits;
	AUTO_STRLIST struct strlist parts = { 0 };

	if (limits->memory)
		strlist_adopt(&parts,
			      xasprintf("%g MiB of memory", (double)limits->memory / (1 << 20)));
	if (limits->pids)
		strlist_adopt(&parts, xasprintf("%" PRIu64 " processes and threads", limits->pids));
	if (limits->cpu_percent)
		strlist_adopt(&parts, xasprintf("%g CPUs", (double)limits->cpu_percent / 100));
	AUTO_FREE char *text = strlist_join(&parts, ", ");
	print_field("Limits", text);
}

static void print_lineage(const json_t *sandbox)
{
	AUTO_FREE char *parent = describe_member(sandbox, "parent");
	AUTO_FREE char *text = xasprintf("%s, whose boundary holds as well", parent);

	print_field("Parent", *parent ? text : "");
	if (json_get_text(sandbox, "expires")) {
		print_styled(STYLE_BOLD, "%-14s", "Runs");
		print_expiry(sandbox);
	}
}

static void print_ceilings(const json_t *sandbox)
{
	AUTO_STRLIST struct strlist names = { 0 };

	json_to_strlist(json_object_get(sandbox, "ceilings"), &names);
	AUTO_FREE char *list = strlist_join(&names, " and ");
	AUTO_FREE char *safe = text_for_terminal(list);
	AUTO_FREE char *text = xasprintf("%s, which no rule below gets past", safe);
	print_field("Ceiling", names.count ? text : "");
}

static void print_workspace_mode(const json_t *sandbox)
{
	AUTO_FREE char *original = describe_member(sandbox, "original");
	AUTO_FREE char *copy = xasprintf("copy: the real folder %s cannot be changed", original);

	print_field("World", *original ? copy : "live: changes reach the real folder at once");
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
	print_workspace_mode(sandbox);
	print_lineage(sandbox);
	print_ceilings(sandbox);
	print_limits(policy);
	AUTO_FREE char *files = strlist_join(&policy->env_from, ", ");
	AUTO_FREE char *safe_files = text_for_terminal(files);
	print_field("Variables of", safe_files);
	AUTO_FREE char *dropped = dropped_in_words(policy);
	print_field("Dropped", dropped);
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
		json_object_set(sandbox, "grants", json_object_get(reply, "grants"));
		json_object_set_new(sandbox, "dropped", json_from_strlist(&policy.env_dropped));
		print_json(sandbox);
	} else {
		print_heading(sandbox, &policy);
		print_grants(json_object_get(reply, "grants"), policy.home);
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
