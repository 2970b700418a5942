#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cgfence/author/project.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/output.h"
#include "policy/parse/load.h"
#include "policy/trust.h"
#include "policy/warnings.h"

/* Leaves the workspace without symlinks, as the record of trust has it. */
static int find_workspace(const struct arguments *arguments, struct policy_spec *spec,
			  struct error *error)
{
	const int result = spec_for_trial(arguments, spec, error)
				   ?: spec_check_workspace(arguments, spec, error);

	if (result < 0)
		return result;
	char *real = realpath(spec->workspace, NULL);
	if (!real)
		return fail_errno(error, "cannot find the workspace %s", spec->workspace);
	free(spec->workspace);
	spec->workspace = real;
	return 0;
}

static int write_new(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return -errno;
	const int result = fd_write_all(fd, text, strlen(text));
	if (result < 0)
		unlink(path);
	return result;
}

static int init(const struct arguments *arguments)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_DRAFT struct draft draft = { 0 };
	struct error error;

	if (find_workspace(arguments, &spec, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	AUTO_FREE char *path = workspace_policy_path(spec.workspace);
	project_draft(&(struct project){ spec.workspace, spec.home, environ }, &draft);
	AUTO_FREE char *text = draft_render(&draft);
	const int result = write_new(path, text);
	if (result == -EEXIST)
		return complain(EXIT_NO, "%s is there already. Edit it, or remove it first.", path);
	if (result < 0)
		return complain(EXIT_NO_ANSWER, "cannot write %s: %s", path, strerror(-result));
	print_line("Wrote %s. Read it, then run `cgfence trust`.", path);
	return EXIT_YES;
}

static void print_entries(const struct policy_file *file, enum list list)
{
	FOR_EACH(entry, &file->lists[list])
		if (list != LIST_PATHS || !rule_restricts(entry->kind))
			print_line("  %-10s %s%s%s",
				   list == LIST_PATHS ? rule_kind_name(entry->kind) : entry->key,
				   entry->source.text, entry->value ? "=" : "", entry->value ?: "");
}

/* What only restricts needs no second look. */
static void print_what_it_opens(const struct policy_set *set)
{
	FOR_EACH_FILE(file, set) {
		if (file->name)
			continue;
		print_line("Trusted %s", file->path);
		for (enum list list = 0; list < LIST_COUNT; list++)
			if (list != LIST_DENY && list != LIST_ENV_DROP && list != LIST_LIMITS)
				print_entries(&file->content, list);
	}
	if (set->mode == MODE_AUDIT)
		print_line("  %-10s audit: nothing is blocked", "mode");
}

static int trust(const struct arguments *arguments)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_POLICY_SET struct policy_set set = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	struct error error;

	if (find_workspace(arguments, &spec, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	if (option_given(arguments, OPTION_FORGET))
		return trust_forget(spec.home, spec.workspace, &error) < 0
			       ? complain(EXIT_NO_ANSWER, "%s", error.text)
			       : EXIT_YES;
	strlist_adopt(&spec.policies, workspace_policy_path(spec.workspace));
	if (access(spec.policies.items[0], F_OK) < 0)
		return complain(EXIT_NO, "there is no %s. `cgfence init` writes one.",
				spec.policies.items[0]);
	if (policy_resolve(&spec, &policy, &notes, &error) < 0 ||
	    policy_set_load(&set, &spec, &notes, &error) < 0)
		return complain(EXIT_NO, "%s", error.text);
	if (trust_grant(spec.home, spec.workspace, &set, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	print_what_it_opens(&set);
	policy_warnings(&policy, &notes);
	remark_notes(&notes);
	return EXIT_YES;
}

const struct cli_command cli_init = {
	.name = "init",
	.usage = "",
	.summary = "write a policy for this project",
	.details =
		"Writes a commented " WORKSPACE_POLICY
		" with a preset for each toolchain that the project\n"
		"uses, the registries that your tools are set to, and its git remotes. It never\n"
		"replaces one. The file counts only after `cgfence trust`.\n",
	.examples = "  cgfence init && cgfence trust\n",
	.options = TAKES(WORKSPACE),
	.act = init,
};

const struct cli_command cli_trust = {
	.name = "trust",
	.usage = "",
	.summary = "let this project's policy count",
	.details =
		"From now on `run` without -p loads the workspace's " WORKSPACE_POLICY
		", until it or a\n"
		"file that it extends changes. Prints what it allows. Read it first: it can grant\n"
		"anything that you can.\n",
	.examples = "  cgfence trust\n"
		    "  cgfence trust --forget --workspace ~/old-project\n",
	.options = TAKES(WORKSPACE) | TAKES(FORGET),
	.act = trust,
};
