#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/commands/command.h"
#include "cgfence/commands/copies.h"
#include "cgfence/copy/patch.h"
#include "cgfence/view/output.h"

static void print_patch_line(char *line)
{
	const enum style style = text_after(line, "diff --git ") ? STYLE_BOLD
				 : *line == '+'                  ? STYLE_GOOD
				 : *line == '-'                  ? STYLE_BAD
								 : STYLE_PLAIN;

	for (const char *piece; (piece = strsep(&line, "\t"));) {
		print_styled(style, "%s", piece);
		putchar(line ? '\t' : '\n');
	}
}

/* A file's content must not steer the terminal. Anywhere else the patch is exact. */
static void print_patch(FILE *patch, bool on_terminal)
{
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	rewind(patch);
	for (ssize_t length; !ferror(stdout) && (length = getline(&line, &room, patch)) > 0;) {
		if (!on_terminal) {
			fwrite(line, 1, (size_t)length, stdout);
			continue;
		}
		/* Git looks for a NUL only at a file's start. One further on must hide nothing. */
		for (char *nul; (nul = memchr(line, '\0', (size_t)length));)
			*nul = '?';
		*strchrnul(line, '\n') = '\0';
		print_patch_line(line);
	}
	fflush(stdout);
}

static void print_stat_line(const struct review *review, const struct change *change)
{
	const struct node *before = change_before(review, change), *after = &change->after;

	print_styled(!after->mode   ? STYLE_BAD
		     : before->mode ? STYLE_DOUBTFUL
				    : STYLE_GOOD,
		     "%-8s", change_verb(review, change));
	print_styled(STYLE_PLAIN, "%s%s", change->path,
		     S_ISDIR(after->mode ?: before->mode) ? "/" : "");
	if (after->link)
		print_styled(STYLE_PLAIN, " -> %s", after->link);
	else if (change->binary || change->not_shown)
		printf(" | %s, %" PRIu64 " bytes", change->binary ? "binary" : "large",
		       after->mode ? after->size : before->size);
	else if (change->lines_added || change->lines_removed)
		printf(" | +%" PRIu64 " -%" PRIu64, change->lines_added, change->lines_removed);
	if (before->mode && after->mode && before->mode != after->mode)
		printf(" | mode %06o -> %06o", before->mode, after->mode);
	putchar('\n');
}

static void print_stat(const struct review *review)
{
	uint64_t count = 0, added = 0, removed = 0;

	FOR_EACH(change, &review->changes) {
		if (!change_is_listed(review, change) || change->withheld)
			continue;
		print_stat_line(review, change);
		count++;
		added += change->lines_added;
		removed += change->lines_removed;
	}
	print_line("%" PRIu64 " file%s changed, +%" PRIu64 " -%" PRIu64, count,
		   count == 1 ? "" : "s", added, removed);
}

static size_t add_omissions(const struct review *review, struct strlist *lines)
{
	const size_t before = lines->count;

	FOR_EACH(change, &review->changes)
		if (change->not_shown)
			strlist_adopt(lines, xasprintf("NOT in this patch: %s: %s", change->path,
						       change->not_shown));
	return lines->count - before;
}

static void add_findings(const struct review *review, bool brief, struct strlist *lines)
{
	findings_of_commits(review, lines);
	findings_of_files(review, brief, lines);
	findings_of_conflicts(review, lines);
	if (review->running)
		strlist_add(lines, "the sandbox is still running, so all this may change");
}

/* The copy is let go of before anything is printed, so that an open pager holds up no `apply`. */
static void let_go(struct review *review, struct copy *copy)
{
	sigset_t none;

	copy_clear_work(copy);
	free(TAKE(review->work));
	close_fd(&copy->fd);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int show_patch(struct review *review, struct copy *copy)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_FREE char *path = path_join(review->work, "shown");
	const bool on_terminal = isatty(STDOUT_FILENO);
	FILE *patch = fopen(path, "w+e");

	if (!patch)
		return complain(EXIT_NO_ANSWER, "cannot make %s: %s", path, strerror(errno));
	if (patch_write(review, fileno(patch)) < 0) {
		fclose(patch);
		return complain(EXIT_NO_ANSWER, "%s", review->error->text);
	}
	add_findings(review, true, &lines);
	const size_t omitted = add_omissions(review, &lines);
	let_go(review, copy);
	if (!on_terminal)
		findings_remark(&lines);
	print_patch(patch, on_terminal);
	if (on_terminal)
		findings_remark(&lines);
	fclose(patch);
	return omitted ? EXIT_NO : EXIT_YES;
}

static int diff(const struct arguments *arguments)
{
	AUTO_COPY struct copy copy = COPY_INIT;
	AUTO_REVIEW struct review review = REVIEW_INIT;
	AUTO_STRLIST struct strlist lines = { 0 };
	const bool as_json = option_given(arguments, OPTION_JSON);
	struct error error;
	const int status = review_from_arguments(arguments, &copy, &review, &error);

	if (status != EXIT_YES)
		return status;
	if (!as_json && !option_given(arguments, OPTION_STAT))
		return show_patch(&review, &copy);
	if (patch_measure(&review) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	let_go(&review, &copy);
	if (as_json) {
		findings_print_json(&review);
		return EXIT_YES;
	}
	add_findings(&review, false, &lines);
	print_stat(&review);
	FOR_EACH(line, &lines)
		print_line("%s", *line);
	return EXIT_YES;
}

const struct cli_command cli_diff = {
	.name = "diff",
	.usage = "NAME [PATH]...",
	.summary = "show what a sandbox changed in its copy",
	.details =
		"Prints a patch that `git apply` takes. Standard error lists the commits made in\n"
		"the copy, what could run later, what stays behind, and conflicts with your own\n"
		"changes. Nothing from the copy is run. Exits 1 if a file does not fit in a "
		"patch.\n",
	.examples = "  cgfence diff fix-42\n  cgfence diff --stat fix-42\n  cgfence diff fix-42 "
		    "src >fix.patch\n",
	.options = TAKES(STAT) | TAKES(JSON),
	.least_words = 1,
	.most_words = ANY_NUMBER,
	.act = diff,
};
