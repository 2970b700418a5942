/* `cgfence approve`. */
#include <errno.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/broker/held.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/held_view.h"
#include "cgfence/view/output.h"

#define ANSWER_BYTES 16

static int print_as_json(const char *home, const char *id, struct error *error)
{
	json_auto_t *change = held_read(home, id);
	AUTO_BUFFER struct buffer diff = { 0 };
	const int result = change ? held_diff(home, id, &diff, error)
				  : fail(error, -ESRCH, "no change %s is waiting", id);

	if (result < 0)
		return result;
	AUTO_FREE char *text = text_escape(buffer_text(&diff), diff.length);
	json_auto_t *line = json_pack(
		"{ss sO sO sO sO ss}", "id", id, "path", json_object_get(change, "path"), "sandbox",
		json_object_get(change, "sandbox"), "old_mode", json_object_get(change, "old_mode"),
		"new_mode", json_object_get(change, "new_mode"), "diff", text);
	print_json(line);
	return 0;
}

/* -ECANCELED to ask no further. */
static int ask_about_one(const char *home, const char *id, struct error *error)
{
	char answer[ANSWER_BYTES];

	fputs("Approve it? [y] yes  [n] no, forget it  [Enter] later ", stdout);
	fflush(stdout);
	tcflush(STDIN_FILENO, TCIFLUSH);
	if (!fgets(answer, sizeof(answer), stdin))
		return -ECANCELED;
	if (text_equal(answer, "n\n"))
		held_remove(home, id);
	return text_equal(answer, "y\n") ? held_approve(home, id, error) : 0;
}

static int handle_one(const struct arguments *arguments, const char *home, const char *id,
		      struct error *error)
{
	if (option_given(arguments, OPTION_JSON))
		return print_as_json(home, id, error);
	const int result = print_held(home, id, error);
	if (result < 0)
		return result;
	if (option_given(arguments, OPTION_YES))
		return held_approve(home, id, error);
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return ask_about_one(home, id, error);
	print_line("To approve it: cgfence approve --yes %s", id);
	return 0;
}

static int approve(const struct arguments *arguments)
{
	AUTO_FREE char *home = own_home();
	AUTO_STRLIST struct strlist ids = { 0 };
	const bool says_yes = option_given(arguments, OPTION_YES);
	struct error error;

	if (says_yes && (!arguments->word_count || option_given(arguments, OPTION_JSON)))
		return complain(EXIT_NO_ANSWER, "approve: --yes takes the ids of changes that you "
						"have read, and no --json.");
	for (char *const *word = arguments->words; *word; word++)
		strlist_add(&ids, *word);
	if (!arguments->word_count)
		held_list(home, &ids);
	if (!ids.count && !option_given(arguments, OPTION_JSON))
		puts("No change is waiting.");
	FOR_EACH(id, &ids) {
		const int result = handle_one(arguments, home, *id, &error);

		if (result == -ECANCELED)
			break;
		if (result < 0)
			return complain(result == -ESRCH ? EXIT_NO : EXIT_NO_ANSWER, "%s",
					error.text);
	}
	return EXIT_YES;
}

const struct cli_command cli_approve = {
	.name = "approve",
	.usage = "[ID]...",
	.summary = "review new content that git has for a protected file",
	.details = "In a sandbox, git may give a protected file only content that you have had\n"
		   "there. Anything else fails, and waits here. This shows each change as a diff\n"
		   "and, on a terminal, asks. Once it is approved the same git command works, in\n"
		   "that sandbox and in later ones. No file changes until then.\n",
	.examples = "  cgfence approve\n  cgfence approve --yes 3fa94c01\n",
	.options = TAKES(YES) | TAKES(JSON),
	.most_words = ANY_NUMBER,
	.act = approve,
};
