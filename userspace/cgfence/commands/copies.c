#include "cgfence/commands/copies.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/output.h"
#include "policy/parse/expand.h"

static bool works_in(const json_t *sandbox, const struct copy *copy)
{
	AUTO_FREE char *workspace = member_bytes(sandbox, "workspace");

	return path_beneath(workspace, copy->folder) != NULL;
}

bool copy_is_running(const struct copy *copy)
{
	json_auto_t *reply = NULL;
	struct error ignored;

	return copy_is_occupied(copy) || (ask_about("show", copy->name, &reply, &ignored) == 0 &&
					  works_in(json_object_get(reply, "sandbox"), copy));
}

static const char *inside_either(const struct copy *copy, const char *path)
{
	return path_beneath(path, copy->original) ?: path_beneath(path, copy->workspace);
}

/* A relative path starts here if this is in the workspace or its copy, and else at their top. */
static int add_path(const struct copy *copy, const char *word, struct strlist *paths,
		    struct error *error)
{
	AUTO_FREE char *here = getcwd(NULL, 0);
	AUTO_FREE char *joined = path_join(*word == '/'                        ? ""
					   : here && inside_either(copy, here) ? here
									       : copy->original,
					   word);
	AUTO_FREE char *path = path_tidy(joined);
	const char *inner = inside_either(copy, path);

	if (!*word)
		return fail(error, -EINVAL, "a PATH is empty. `.` stands for every file");
	if (!inner)
		return fail(error, -EINVAL, "%s is outside the workspace %s", word, copy->original);
	strlist_add(paths, inner + (*inner == '/'));
	return 0;
}

int review_from_arguments(const struct arguments *arguments, struct copy *copy,
			  struct review *review, struct error *error)
{
	AUTO_FREE char *home = own_home();
	AUTO_STRLIST struct strlist paths = { 0 };
	sigset_t quiet;
	int result = copy_open(home, arguments->words[0], true, copy, error);

	if (result < 0)
		return complain(result == -ENOENT ? EXIT_NO : EXIT_NO_ANSWER, "%s", error->text);
	/* These become errors, after which the work folders are still cleared away. */
	sigemptyset(&quiet);
	sigaddset(&quiet, SIGPIPE);
	sigaddset(&quiet, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &quiet, NULL);
	signal(SIGCHLD, SIG_DFL);
	for (char *const *word = arguments->words + 1; *word; word++)
		result = result ?: add_path(copy, *word, &paths, error);
	/* Asked before the scan: a sandbox that ends during it may have changed more. */
	review->running = copy_is_running(copy);
	result = result ?: review_open(copy, home, &paths, review, error);
	return result < 0 ? complain(EXIT_NO_ANSWER, "%s", error->text) : EXIT_YES;
}

static json_t *entry_for(const struct copy *copy, json_t *sandboxes)
{
	json_t *sandbox;
	size_t i;

	json_array_foreach(sandboxes, i, sandbox)
		if (works_in(sandbox, copy) &&
		    text_equal(json_get_text(sandbox, "name"), copy->name))
			return sandbox;
	sandbox = json_pack("{ss ss sb sI so so}", "name", copy->name, "world", "copy", "running",
			    copy_is_occupied(copy), "owner", (json_int_t)getuid(), "workspace",
			    json_from_bytes(copy->workspace), "original",
			    json_from_bytes(copy->original));
	json_array_append_new(sandboxes, sandbox);
	return sandbox;
}

void copies_add_to_list(const char *home, json_t *sandboxes)
{
	AUTO_STRLIST struct strlist names = { 0 };
	json_t *sandbox;
	size_t i;

	json_array_foreach(sandboxes, i, sandbox)
		json_object_set_new(sandbox, "running", json_true());
	store_list(home, &names);
	FOR_EACH(name, &names) {
		AUTO_COPY struct copy copy = COPY_INIT;
		struct error error;
		const int result = copy_open(home, *name, false, &copy, &error);

		if (result < 0 && result != -ENOENT)
			remark("note: %s", error.text);
		if (result < 0)
			continue;
		sandbox = entry_for(&copy, sandboxes);
		json_object_set_new(sandbox, "created", json_string(copy.created));
		json_object_set_new(sandbox, "size",
				    json_integer((json_int_t)tree_size(copy.fd, "")));
	}
}

char *size_for_people(uint64_t bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (bytes = (bytes + 1023) >> 10; bytes >= 10000 && unit + 1 < COUNT_OF(units); unit++)
		bytes >>= 10;
	return xasprintf("%" PRIu64 " %s", bytes, units[unit]);
}
