/* The commands that print a policy: `learn` and `import`. */
#include "cgfence/author/learn.h"

#include <errno.h>
#include <unistd.h>

#include "cgfence/author/importer.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/output.h"

static char *real_home(void)
{
	AUTO_FREE char *home = own_home();

	return realpath(home, NULL) ?: TAKE(home);
}

static void print_draft(const struct arguments *arguments, const struct draft *draft,
			const struct strlist *notes)
{
	AUTO_FREE char *text = draft_render(draft);

	if (option_given(arguments, OPTION_JSON)) {
		json_auto_t *line =
			json_pack("{s:s,s:o}", "policy", text, "notes", json_from_strlist(notes));

		print_json(line);
		return;
	}
	fputs(text, stdout);
	fflush(stdout);
	FOR_EACH(note, notes)
		remark("%s", *note);
}

static int study_events(const char *name, struct lesson *lesson, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request("events");
	json_auto_t *reply = NULL;
	const char *line = NULL;

	json_object_set_new(request, "sandbox", json_from_bytes(name));
	const int result = ask_with(&client, request, -1, ASK_TIMEOUT_MS, &reply, error);
	if (result < 0)
		return result;
	while (client_read_line(&client, ASK_TIMEOUT_MS, &line) == 0) {
		json_auto_t *event = json_loads(line, 0, NULL);

		if (json_is_true(json_object_get(event, "end")))
			return 0;
		lesson_add(lesson, event);
	}
	return fail(error, -EIO, "cgfenced broke off before the last event. Try again.");
}

static int learn(const struct arguments *arguments)
{
	AUTO_FREE char *home = real_home();
	AUTO_LESSON struct lesson lesson = { .home = home, .uid = getuid() };
	AUTO_DRAFT struct draft draft = { 0 };
	AUTO_STRLIST struct strlist warnings = { 0 };
	struct error error;
	const int result = study_events(arguments->words[0], &lesson, &error);

	if (result < 0)
		return ask_failed(result, &error);
	if (!lesson.workspace)
		return complain(EXIT_NO,
				"the log has no start of a sandbox named `%s`. Run the job with "
				"`cgfence run --audit --name NAME` first.",
				arguments->words[0]);
	lesson_draft(&lesson, &draft, &warnings);
	print_draft(arguments, &draft, &warnings);
	return EXIT_YES;
}

static int import_settings(const struct arguments *arguments)
{
	AUTO_FREE char *home = real_home();
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *workspace = NULL;
	struct error error;

	if (path_from_argument(arguments->words[1], home, &path, &error) < 0 ||
	    path_from_argument(option_value(arguments, OPTION_WORKSPACE) ?: ".", home, &workspace,
			       &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	AUTO_FREE char *real_workspace = realpath(workspace, NULL);
	AUTO_IMPORT struct import import = { .path = path,
					     .home = home,
					     .workspace = real_workspace ?: workspace,
					     .environment = environ };
	const int result = import_file(&import, arguments->words[0], &error);
	if (result < 0)
		return complain(result == -EINVAL ? EXIT_NO : EXIT_NO_ANSWER, "%s", error.text);
	print_draft(arguments, &import.draft,
		    option_given(arguments, OPTION_JSON) ? &import.report : &import.summary);
	return import.lost_a_restriction ? EXIT_NO : EXIT_YES;
}

const struct cli_command cli_learn = {
	.name = "learn",
	.usage = "NAME",
	.summary = "print a policy that lets an audited job pass",
	.details =
		"Turns the denials of the latest sandbox called NAME into a small policy: folders\n"
		"rather than files, and no process ids or random names. Credentials, and whatever "
		"a\n"
		"rule forbids, are listed on standard error and not granted.\n",
	.examples = "  cgfence run --audit --name build -- make\n"
		    "  cgfence learn build > build.yaml\n",
	.options = TAKES(JSON),
	.least_words = 1,
	.most_words = 1,
	.act = learn,
};

const struct cli_command cli_import = {
	.name = "import",
	.usage = "(claude | srt | codex) FILE",
	.summary = "print a policy like another sandbox's settings",
	.details = "Reads Claude Code's settings.json, srt's settings or Codex's config.toml. "
		   "Standard\n"
		   "error lists what became wider or narrower, and what did not carry over. Exits "
		   "1 if\n"
		   "the file is invalid, or if a restriction had to be left out.\n",
	.examples = "  cgfence import claude .claude/settings.json > .cgfence.yaml\n"
		    "  cgfence import codex ~/.codex/config.toml\n",
	.options = TAKES(WORKSPACE) | TAKES(JSON),
	.least_words = 2,
	.most_words = 2,
	.act = import_settings,
};
