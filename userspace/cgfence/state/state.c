#include "cgfence/state/state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/resolve/state.h"
#include "rules/find_rule.h"

int state_make(struct rule_stack rules, struct error *error)
{
	const char *state = rules.policy->state;
	AUTO_FREE char *home = xasprintf("%s" STATE_HOME, state);
	struct stat status;

	if (lstat(state, &status) == 0 && !S_ISDIR(status.st_mode)) {
		unlink(state);
		return fail(error, -ENOTDIR, "%s was no folder", state);
	}
	if (!find_path_rule(rules.policy, RULE_WRITE, home, true))
		return fail(error, -ENODATA, "the policy does not grant ${state}");
	if (!rules_let_write(rules, home, true))
		return fail(error, -EPERM, "the ceiling or a restriction closes ${state}");
	const int result = folder_make(state, 0700);
	if (result == 0 && access(state, W_OK) == 0)
		return 0;
	return fail(error, result ?: -EROFS, "cannot write %s: %s", state,
		    strerror(-result ?: errno));
}

int state_fill(struct rule_stack rules, bool lasts, struct strlist *notes, struct error *error)
{
	const struct policy *policy = rules.policy;
	AUTO_STATE_RECORD struct state_record record = STATE_RECORD_INIT;
	const int result = lasts ? state_record_open(policy->state, &record, error) : 0;

	if (result < 0)
		return result;
	mkdir(policy->state, 0700);
	AUTO_CLOSE int state = open(policy->state, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (state < 0)
		return fail_errno(error, "cannot open %s", policy->state);
	mkdirat(state, &STATE_CACHE[1], 0700);
	mkdirat(state, &STATE_STATE[1], 0700);
	if (policy->private_home)
		mkdirat(state, &STATE_HOME[1], 0700);
	json_object_set_new(record.json, "project", json_from_bytes(policy->project));
	links_update(policy, state, record.json);
	if (lasts)
		seed_caches(rules, state, record.json, notes);
	return 0;
}

void state_hold(const char *state)
{
	const int folder = open(state, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	/* Without waiting, since another sandbox of the project can lock the folder too. */
	flock(folder, LOCK_SH | LOCK_NB);
}
