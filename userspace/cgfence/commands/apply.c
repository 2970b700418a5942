/* apply and discard: the two ends of a copy. */
#include "cgfence/copy/apply.h"

#include <errno.h>
#include <sys/file.h>

#include "cgfence/commands/command.h"
#include "cgfence/commands/copies.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/output.h"

/* Whether all that was left of the copy was its half-removed folder. */
static bool finish_removal(const char *name)
{
	AUTO_FREE char *home = own_home();

	return store_sweep(home, name) && !store_has(home, name);
}

static int refuse(const struct review *review, const struct strlist *conflicts, bool as_json)
{
	if (as_json)
		findings_print_json(review);
	findings_remark(conflicts);
	return complain(
		EXIT_NO,
		"nothing was changed. To take only some files and no commits, name them: `cgfence "
		"apply %s PATH...`. A file is no conflict once it is the same as in %s",
		review->copy->name, review->copy->workspace);
}

static void report(const struct review *review, const struct outcome *outcome)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	const char *name = review->copy->name;
	size_t files = 0, commits = 0;

	findings_of_commits(review, &lines);
	findings_of_files(review, true, &lines);
	FOR_EACH(line, &lines)
		print_line("%s", *line);
	FOR_EACH(change, &review->changes)
		files += change_is_listed(review, change) && !change->withheld;
	FOR_EACH(extraction, &review->extractions)
		commits += extraction->commits.count;
	print_styled(STYLE_PLAIN, "Applied %zu file%s and %zu commit%s to %s. ", files,
		     files == 1 ? "" : "s", commits, commits == 1 ? "" : "s",
		     review->copy->original);
	if (!outcome->copy_kept)
		print_line("The copy is removed.");
	else if (review->running)
		print_line("The copy is kept, as its sandbox is running.");
	else
		print_line("The copy is kept for the rest; `cgfence discard %s` removes it.", name);
}

/* Two copies of one project must not pass the check for conflicts side by side. */
static int lock_original(const char *name)
{
	AUTO_FREE char *home = own_home();
	AUTO_COPY struct copy copy = COPY_INIT;
	struct error ignored;
	const int fd =
		copy_open(home, name, false, &copy, &ignored) ?: tree_open_root(copy.original);

	if (fd >= 0)
		flock(fd, LOCK_EX);
	return fd;
}

static int apply(const struct arguments *arguments)
{
	const char *name = arguments->words[0];
	const bool as_json = option_given(arguments, OPTION_JSON);
	AUTO_COPY struct copy copy = COPY_INIT;
	AUTO_REVIEW struct review review = REVIEW_INIT;
	AUTO_STRLIST struct strlist conflicts = { 0 };
	struct outcome outcome;
	struct error error;

	if (finish_removal(name))
		return complain(EXIT_YES, "nothing was left to do for %s but to remove it.", name);
	AUTO_CLOSE int lock = lock_original(name);
	(void)lock;
	const int status = review_from_arguments(arguments, &copy, &review, &error);
	if (status != EXIT_YES)
		return status;
	if (findings_of_conflicts(&review, &conflicts))
		return refuse(&review, &conflicts, as_json);
	if (apply_review(&review, &copy, &outcome) < 0)
		return complain(EXIT_NO_ANSWER, "%s. %s", error.text,
				outcome.began ? "A part may be applied and nothing is lost: run "
						"this again to finish."
					      : "No file was changed, and the copy is kept.");
	if (as_json) {
		json_auto_t *last =
			json_pack("{ss sb}", "type", "applied", "copy_kept", outcome.copy_kept);

		findings_print_json(&review);
		print_json(last);
	} else {
		report(&review, &outcome);
	}
	return EXIT_YES;
}

static int discard_one(const char *name)
{
	AUTO_FREE char *home = own_home();
	AUTO_COPY struct copy copy = COPY_INIT;
	struct error error;

	if (finish_removal(name))
		return EXIT_YES;
	const int result = copy_open(home, name, true, &copy, &error);
	if (result < 0 && result != -EBADMSG)
		return complain(result == -ENOENT ? EXIT_NO : EXIT_NO_ANSWER, "%s", error.text);
	if (copy_is_running(&copy))
		return complain(EXIT_NO, "%s is still running. End it first: `cgfence stop %s`",
				name, name);
	if (copy.original)
		apply_clear_staging(&copy);
	return copy_remove(&copy, &error) < 0 ? complain(EXIT_NO_ANSWER, "%s", error.text)
					      : EXIT_YES;
}

static int discard(const struct arguments *arguments)
{
	int worst = EXIT_YES;

	for (char *const *name = arguments->words; *name; name++) {
		const int status = discard_one(*name);

		worst = status > worst ? status : worst;
	}
	return worst;
}

const struct cli_command cli_apply = {
	.name = "apply",
	.usage = "NAME [PATH]...",
	.summary = "bring a copy's changes to the real folder",
	.details =
		"Brings over the files and commits that `diff` shows, and removes the copy unless\n"
		"it is running or still holds something. With PATHs, only those files. If you\n"
		"changed one of the files too, it exits 1 and changes nothing. If it is\n"
		"interrupted, run it again.\n",
	.examples = "  cgfence apply fix-42\n  cgfence apply fix-42 src/parser.c tests\n",
	.options = TAKES(JSON),
	.least_words = 1,
	.most_words = ANY_NUMBER,
	.act = apply,
};

const struct cli_command cli_discard = {
	.name = "discard",
	.usage = "NAME...",
	.summary = "remove a copy and all that was done in it",
	.details = "Removes each copy for good. The real folder is left as it is.\n",
	.examples = "  cgfence discard fix-42\n",
	.least_words = 1,
	.most_words = ANY_NUMBER,
	.act = discard,
};
