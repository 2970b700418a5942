#include "cgfence/run/workspace_mode.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/random.h"
#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/copies.h"
#include "cgfence/copy/make.h"
#include "cgfence/options/policy_spec.h"
#include "policy/resolve/copy_mapping.h"
#include "rules/validate.h"

#define WORLD_VARIABLE "CGFENCE_WORLD"
#define ORIGINAL_VARIABLE "CGFENCE_ORIGINAL"
#define STEM_BYTES 24
#define SILENCE_MS 500
#define TERMINAL_REPORT_MS 100
#define LOG_REPORT_MS 5000

struct progress {
	struct transfer transfer; /* first, so that a report can find the rest */
	int64_t due;
	bool on_terminal, shown;
};

static void report(struct transfer *transfer)
{
	struct progress *progress = (struct progress *)transfer;

	if (deadline_left(progress->due))
		return;
	AUTO_FREE char *size = size_for_people(transfer->bytes);
	fprintf(stderr, "%scgfence: copying the workspace: %" PRIu64 " files, %s%s",
		progress->on_terminal ? "\r\033[K" : "", transfer->files, size,
		progress->on_terminal ? "" : "\n");
	progress->due = deadline_in(progress->on_terminal ? TERMINAL_REPORT_MS : LOG_REPORT_MS);
	progress->shown = true;
}

static char *made_up_name(const char *home, const char *workspace)
{
	AUTO_BUFFER struct buffer stem = { 0 };

	for (const char *at = basename(workspace); *at && stem.length < STEM_BYTES; at++)
		if (isalnum((unsigned char)*at) || (stem.length && strchr("-_.", *at)))
			buffer_add_byte(&stem, *at);
	for (;;) {
		AUTO_FREE char *name = xasprintf("%s-%04x", stem.length ? stem.data : "copy",
						 (uint16_t)random_number());

		if (!store_has(home, name))
			return TAKE(name);
	}
}

static void put_in(struct workspace_mode *mode, enum option_id id, const struct strlist *value)
{
	mode->arguments.values[id] = *value;
	mode->arguments.given |= UINT64_C(1) << id;
}

static int resume(struct workspace_mode *mode, const char *home, const char *workspace,
		  struct error *error)
{
	const char *name = option_value(&mode->arguments, OPTION_NAME);
	struct copy *copy = &mode->copy;
	const int result = copy_open(home, name, true, copy, error);

	if (result < 0)
		return result;
	/* From another project's folder, the name was more likely meant for a new copy. */
	if (option_given(&mode->arguments, OPTION_WORKSPACE)
		    ? !text_equal(workspace, copy->original)
		    : !path_beneath(workspace, copy->original) &&
			      !path_beneath(copy->original, workspace) &&
			      !path_beneath(workspace, copy->folder) &&
			      !path_beneath(home, workspace))
		return fail(error, -EEXIST,
			    "%s is a copy of %s. Resume it from there, or choose another name",
			    name, copy->original);
	if (copy_is_running(copy))
		return fail(error, -EBUSY,
			    "%s is running already. Choose another name, or `cgfence stop %s`",
			    name, name);
	strlist_add(&mode->workspace, copy->original);
	put_in(mode, OPTION_WORKSPACE, &mode->workspace);
	return 0;
}

static int check_outside_store(const char *home, const char *workspace, struct error *error)
{
	AUTO_FREE char *store = store_path(home);
	const char *inner = path_beneath(workspace, store);

	if (!inner || !*inner)
		return 0;
	return fail(error, -EINVAL,
		    "this folder belongs to a copy. To work in it, add: --copy --name %.*s",
		    (int)strcspn(inner + 1, "/"), inner + 1);
}

int workspace_mode_choose(const struct arguments *arguments, const char *home, bool nested,
			  struct workspace_mode *ret, struct error *error)
{
	const char *name = option_value(arguments, OPTION_NAME);
	const bool wanted = option_given(arguments, OPTION_COPY);
	AUTO_FREE char *given = NULL;
	json_auto_t *status = NULL;

	ret->arguments = *arguments;
	ret->nested = nested;
	ret->keeps_quiet = name && option_given(arguments, OPTION_QUIET);
	if (nested)
		return wanted ? fail(error, -EPERM,
				     "--copy does not work inside a sandbox. Use it on the outer "
				     "one")
			      : 0;
	const bool exists = name && store_has(home, name);
	if (exists && !wanted)
		return fail(error, -EEXIST,
			    "%s is the name of a copy. Add --copy to resume it, or choose another "
			    "name to "
			    "work on the real folder",
			    name);
	int result = path_from_argument(option_value(arguments, OPTION_WORKSPACE) ?: ".", home,
					&given, error);
	if (result < 0)
		return result;
	AUTO_FREE char *workspace = realpath(given, NULL) ?: xstrdup(given);
	result = exists ? resume(ret, home, workspace, error)
			: check_outside_store(home, workspace, error);
	if (result < 0 || exists || !wanted)
		return result;
	strlist_adopt(&ret->name, name ? xstrdup(name) : made_up_name(home, workspace));
	put_in(ret, OPTION_NAME, &ret->name);
	/* Copying can take long, and is in vain if nothing can be confined. */
	return ask_status(&status, error);
}

static int make(struct workspace_mode *mode, const struct policy_spec *spec,
		const struct policy *live, struct strlist *notes, struct error *error)
{
	struct progress progress = {
		.transfer.report = option_given(&mode->arguments, OPTION_QUIET) ? NULL : report,
		.due = deadline_in(SILENCE_MS),
		.on_terminal = isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb"),
	};
	size_t left_out = 0;

	store_sweep(live->home, "");
	const int result = copy_make(mode->name.items[0], spec, live, &progress.transfer,
				     &mode->copy, &left_out, error);
	if (progress.shown && progress.on_terminal)
		fputs("\r\033[K", stderr);
	mode->is_new = result == 0;
	if (left_out)
		strlist_adopt(notes,
			      xasprintf("%zu denied, hidden or unreadable %s left out of the copy",
					left_out, left_out == 1 ? "file is" : "files are"));
	return result;
}

/* The same place in the copy as in the real folder, if the sandbox has left it standing. */
static int change_folder(const struct copy *copy, struct error *error)
{
	AUTO_FREE char *here = getcwd(NULL, 0);
	const char *inner =
		here ? path_beneath(here, copy->original) ?: path_beneath(here, copy->workspace)
		     : NULL;
	AUTO_FREE char *same = xasprintf("%s%s", copy->workspace, inner ?: "");
	const char *const places[] = { same, copy->workspace };

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_CLOSE int fd = tree_open_root(places[i]);

		if (fd >= 0 && fchdir(fd) == 0)
			return setenv("PWD", places[i], true) < 0
				       ? fail_errno(error, "cannot set PWD")
				       : 0;
	}
	return fail(error, -ENOENT,
		    "cannot enter %s. If the sandbox removed it, `cgfence discard %s`",
		    copy->workspace, copy->name);
}

static int resolve_for_copy(const struct copy *copy, struct policy_spec *spec,
			    struct policy *policy, struct strlist *notes, struct error *error)
{
	AUTO_STRLIST struct strlist more = { 0 };

	copy_redirect(copy, spec);
	policy_done(policy);
	const int result = policy_resolve(spec, policy, &more, error);
	FOR_EACH(note, &more)
		if (!strlist_has(notes, *note))
			strlist_add(notes, *note);
	return result;
}

int workspace_mode_enter(struct workspace_mode *mode, struct policy_spec *spec,
			 struct policy *policy, struct strlist *notes, struct error *error)
{
	struct copy *copy = &mode->copy;
	const char *original = getenv(ORIGINAL_VARIABLE);

	if (mode->nested && path_is_normal(original))
		policy->original = xstrdup(original);
	if (!option_given(&mode->arguments, OPTION_COPY))
		return 0;
	int result = copy_mapping_check_mode(policy, error);
	if (result == 0 && copy->name && !text_equal(policy->workspace, copy->original))
		return fail(error, -EINVAL, "%s now leads to %s. Put the real folder back",
			    copy->original, policy->workspace);
	result = result
			 ?: copy->name ? copy_note_policy(copy, spec, policy, error)
				       : make(mode, spec, policy, notes, error);
	result = result ?: resolve_for_copy(copy, spec, policy, notes, error) ?: change_folder(copy, error)
			 ?: copy_occupy(copy, error);
	close_fd(&copy->fd);
	return result;
}

void workspace_mode_mark(const struct policy *policy, struct strlist *environment)
{
	size_t kept = 0;

	FOR_EACH(variable, environment)
		if (text_after(*variable, WORLD_VARIABLE "=") ||
		    text_after(*variable, ORIGINAL_VARIABLE "="))
			free(*variable);
		else
			environment->items[kept++] = *variable;
	environment->count = kept;
	strlist_add(environment,
		    policy->original ? WORLD_VARIABLE "=copy" : WORLD_VARIABLE "=live");
	if (policy->original)
		strlist_adopt(environment, xasprintf(ORIGINAL_VARIABLE "=%s", policy->original));
}

char *workspace_mode_footer(const struct workspace_mode *mode, const char *home)
{
	const char *name = mode->copy.name;

	if (!name || mode->keeps_quiet)
		return NULL;
	AUTO_FREE char *real = path_abbreviate(mode->copy.original, home);
	return xasprintf(
		"this was a copy: nothing has reached the real folder %s. Next: `cgfence diff %s`, "
		"then `cgfence apply %s` or `cgfence discard %s`.",
		real, name, name, name);
}

void workspace_mode_abandon(struct workspace_mode *mode)
{
	struct error ignored;

	if (mode->is_new)
		copy_remove(&mode->copy, &ignored);
}

void workspace_mode_done(struct workspace_mode *mode)
{
	strlist_done(&mode->name);
	strlist_done(&mode->workspace);
	copy_done(&mode->copy);
}
