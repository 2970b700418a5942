#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/client/prepare.h"
#include "cgfence/commands/command.h"
#include "cgfence/view/machine.h"
#include "cgfence/view/output.h"
#include "rules/json.h"
#include "rules/signing.h"

/* It may take a download, and a new table for every sandbox. */
#define MACHINE_TIMEOUT_MS 300000

static bool is_attached(const json_t *sandbox)
{
	return text_equal(json_get_text(sandbox, "kind"), "attach");
}

static const char *obstacle(const json_t *sandbox)
{
	/* Its stored request is confined code's word, and would be acted on with the user's rights.
	 */
	if (json_get_text(sandbox, "parent"))
		return "a nested sandbox keeps the policy that it started with";
	return is_attached(sandbox) && geteuid() != 0 ? "only root may reload an attached sandbox"
						      : NULL;
}

static bool has_signer(const json_t *holder)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct error unused;

	return policy_from_json(json_object_get(holder, "policy"), &policy, &unused) == 0 &&
	       policy_has_signer(&policy);
}

static int update(const json_t *shown, struct strlist *notes, struct error *error)
{
	const json_t *sandbox = json_object_get(shown, "sandbox");
	const uid_t owner = (uid_t)json_get_integer(sandbox, "owner");
	AUTO_FREE char *id = member_bytes(sandbox, "id");
	json_auto_t *request = client_request("update");
	json_auto_t *prepared = NULL;
	json_auto_t *reply = NULL;

	if (obstacle(sandbox))
		return fail(error, -EPERM, "%s", obstacle(sandbox));
	if (prepare_policy(json_object_get(shown, "request"), is_attached(sandbox) ? 0 : owner,
			   owner, &prepared, error) < 0)
		return -EINVAL;
	/* Going on without it would lift its restrictions from a running sandbox. */
	if (json_is_true(json_object_get(prepared, "trust_lapsed")))
		return fail(error, -EINVAL,
			    "the workspace's .cgfence.yaml has changed since you trusted it. Read "
			    "it, then run `cgfence trust` there");
	json_to_strlist(json_object_get(prepared, "notes"), notes);
	if (has_signer(prepared) && !has_signer(shown))
		strlist_add(notes,
			    "a sandbox that started without `ssh` or `gpg` has no signer; to "
			    "use your keys, start it again");
	json_object_set_new(request, "name", json_from_bytes(id));
	json_object_set(request, "policy", json_object_get(prepared, "policy"));
	return ask(request, &reply, error);
}

static void report(const struct arguments *arguments, const json_t *sandbox,
		   const struct strlist *notes, const char *problem)
{
	AUTO_FREE char *name = member_bytes(sandbox, "name");

	if (option_given(arguments, OPTION_JSON)) {
		json_auto_t *line =
			json_pack("{s:o,s:O?,s:b,s:o,s:o}", "name", json_from_bytes(name), "id",
				  json_object_get(sandbox, "id"), "reloaded", !problem, "error",
				  json_from_bytes(problem), "notes", json_from_strlist(notes));

		print_json(line);
	} else if (problem) {
		remark("%s keeps its old policy: %s", name, problem);
	} else {
		remark_notes(notes);
		print_line("Reloaded %s.", name);
	}
}

/* A sandbox that nobody `named` may have ended since it was listed. */
static int reload_one(const struct arguments *arguments, const char *name, bool named)
{
	AUTO_STRLIST struct strlist notes = { 0 };
	json_auto_t *shown = NULL;
	struct error error;
	int result = ask_about("show", name, &shown, &error);

	if (result == 0)
		result = update(shown, &notes, &error);
	if (result == -ESRCH && !named)
		return EXIT_YES;
	if (!shown)
		return ask_failed(result, &error);
	report(arguments, json_object_get(shown, "sandbox"), &notes,
	       result < 0 ? error.text : NULL);
	return result == 0 ? EXIT_YES : client_was_refused(result) ? EXIT_NO : EXIT_NO_ANSWER;
}

static int list_reloadable(struct strlist *ids, struct error *error)
{
	json_auto_t *reply = NULL;
	const int result = ask_about("list", NULL, &reply, error);
	const json_t *sandbox;
	size_t i;

	json_array_foreach(json_object_get(reply, "sandboxes"), i, sandbox) {
		AUTO_FREE char *name = member_bytes(sandbox, "name");

		if (obstacle(sandbox))
			remark("note: %s is left as it is: %s", name, obstacle(sandbox));
		else
			strlist_adopt(ids, member_bytes(sandbox, "id"));
	}
	return result;
}

/* First, since a new bundle may bring the policies that the sandboxes are about to read. */
static int reload_machine(const struct arguments *arguments)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	AUTO_STRLIST struct strlist problems = { 0 };
	json_auto_t *request = client_request("reload");
	json_auto_t *reply = NULL;
	struct error error;
	const int result = ask_with(&client, request, -1, MACHINE_TIMEOUT_MS, &reply, &error);

	if (result < 0)
		return ask_failed(result, &error);
	machine_problems(reply, &problems);
	FOR_EACH(problem, &problems)
		remark("%s", *problem);
	if (!option_given(arguments, OPTION_JSON))
		machine_print(reply);
	/* Only root can mend these. */
	return problems.count && geteuid() == 0 ? EXIT_NO : EXIT_YES;
}

static int reload(const struct arguments *arguments)
{
	AUTO_STRLIST struct strlist names = { 0 };
	const bool named = arguments->word_count > 0;
	struct error error;
	int worst = reload_machine(arguments);

	if (worst == EXIT_NO_ANSWER)
		return worst;
	const int result = named ? 0 : list_reloadable(&names, &error);
	if (result < 0)
		return ask_failed(result, &error);
	for (char *const *name = arguments->words; *name; name++)
		strlist_add(&names, *name);
	if (names.count == 0 && !option_given(arguments, OPTION_JSON))
		print_line("There is no sandbox to reload.");
	FOR_EACH(name, &names) {
		const int status = reload_one(arguments, *name, named);

		worst = status > worst ? status : worst;
	}
	return worst;
}

const struct cli_command cli_reload = {
	.name = "reload",
	.usage = "[NAME]...",
	.summary = "apply edited policies and the ceiling to running sandboxes",
	.details =
		"Reads the policies of the named sandboxes again, or of all of yours, and "
		"switches\n"
		"each to the result in one step. Its flags stay as they were given. What is open\n"
		"already stays open, and variables do not change. If a policy has become invalid,\n"
		"the sandbox keeps the old one and the exit status is 1.\n\n"
		"First the daemon applies the ceiling as it is now to every sandbox. For root it\n"
		"also reads `require` and `bundle` in its settings, and fetches the bundle.\n",
	.examples = "  cgfence reload\n  cgfence reload fix-42\n",
	.options = TAKES(JSON),
	.most_words = ANY_NUMBER,
	.act = reload,
};
