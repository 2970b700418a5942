#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/commands/command.h"
#include "cgfence/commands/copies.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/run/scratch.h"
#include "cgfence/state/state.h"
#include "cgfence/state/tmp_entries.h"
#include "cgfence/view/output.h"
#include "policy/resolve/resolve.h"
#include "policy/resolve/state.h"

static void print_result(const struct arguments *arguments, const char *state, const char *project,
			 uint64_t bytes)
{
	AUTO_FREE char *size = size_for_people(bytes);
	json_auto_t *json = json_pack("{so so sI}", "project", json_from_bytes(project), "state",
				      json_from_bytes(state), "size", (json_int_t)bytes);

	if (option_given(arguments, OPTION_JSON))
		print_json(json);
	else
		print_line("%s %s of %s",
			   option_given(arguments, OPTION_DRY_RUN) ? "Would remove" : "Removed",
			   size, project ?: state);
}

static int clean_one(const struct arguments *arguments, const char *state)
{
	AUTO_STATE_RECORD struct state_record record = STATE_RECORD_INIT;
	AUTO_FREE char *record_path = xasprintf("%s" RECORD_ENDING, state);
	AUTO_CLOSE int folder = open(state, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct error error;

	state_record_open(state, &record, &error);
	AUTO_FREE char *project = json_to_bytes(json_object_get(record.json, "project"));
	if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return complain(EXIT_NO, "a sandbox of %s is running. Stop it first",
				project ?: state);
	uint64_t bytes = folder < 0 ? 0 : tree_size(folder, "");
	if (!option_given(arguments, OPTION_DRY_RUN)) {
		const int result = unlink(state) == 0 ? 0 : scratch_remove(state);

		if (result < 0)
			return complain(EXIT_NO_ANSWER, "cannot remove %s: %s", state,
					strerror(-result));
		bytes += tmp_entries_remove(record.json);
		unlink(record_path);
	}
	print_result(arguments, state, project, bytes);
	return EXIT_YES;
}

static void find_all(struct strlist *ret)
{
	AUTO_FREE char *home = own_home();
	AUTO_FREE char *named = xasprintf("%s" STATES_DIR, home);
	AUTO_FREE char *store = realpath(named, NULL);
	AUTO_DIR DIR *folder = store ? folder_open(AT_FDCWD, store) : NULL;

	for (const struct dirent *entry; folder && (entry = tree_next(folder));)
		if (!strchr(entry->d_name, '.'))
			strlist_adopt(ret, path_join(store, entry->d_name));
}

static int find_own(const struct arguments *arguments, struct strlist *ret, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	int result = spec_for_trial(arguments, &spec, error);

	strlist_add(&spec.policies, "base");
	spec.private_home = true; /* which has a state whatever `base` says */
	result = result ?: policy_resolve(&spec, &policy, &notes, error);
	if (result == 0 && faccessat(AT_FDCWD, policy.state, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		strlist_add(ret, policy.state);
	return result;
}

static int clean(const struct arguments *arguments)
{
	AUTO_STRLIST struct strlist states = { 0 };
	struct error error;
	int status = EXIT_YES;

	if (option_given(arguments, OPTION_ALL))
		find_all(&states);
	else if (find_own(arguments, &states, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	FOR_EACH(state, &states)
		status = clean_one(arguments, *state) ?: status;
	if (!states.count && !option_given(arguments, OPTION_JSON))
		puts("There is no private state to remove.");
	return status;
}

const struct cli_command cli_clean = {
	.name = "clean",
	.usage = "",
	.summary = "remove this project's private state",
	.details = "Removes what the project's sandboxes keep between runs: their caches, their\n"
		   "private home with any login in it, and what they left in /tmp. With --all it\n"
		   "does so for every project. Sizes count files that your own caches share.\n\n"
		   "Exits 1 if a sandbox of the project is running.\n",
	.examples = "  cgfence clean\n"
		    "  cgfence clean --all --dry-run\n",
	.options = TAKES(ALL) | TAKES(WORKSPACE) | TAKES(DRY_RUN) | TAKES(JSON),
	.act = clean,
};
