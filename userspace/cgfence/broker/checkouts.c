#include "cgfence/broker/checkouts.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

bool checkout_is_inner(const struct session *session, const char *top)
{
	bool is_beneath = false;

	FOR_EACH(start, session->starts) {
		if (path_beneath(*start, top))
			return false;
		is_beneath |= path_beneath(top, *start) != NULL;
	}
	return is_beneath;
}

void checkout_announce(struct session *session, const char *dot_git)
{
	AUTO_FREE char *top = path_parent(dot_git);
	AUTO_CLOSE int folder = entry_folder(dot_git);

	if (folder >= 0 && checkout_is_inner(session, top) && folder_is_empty(folder))
		followed_add(&session->new_checkouts, folder, ".");
}

bool checkout_is_new(const struct session *session, const char *top)
{
	AUTO_FREE char *dot_git = path_join(top, ".git");
	struct stat status;

	return lstat(top, &status) == 0 &&
	       followed_has(&session->new_checkouts, status.st_dev, status.st_ino) &&
	       lstat(dot_git, &status) == 0;
}

/* Only the survey at the start makes such a rule, and the sandbox cannot change that file. */
static bool has_pinned_pointer(const struct session *session, const char *top)
{
	AUTO_FREE char *dot_git = path_join(top, ".git");
	AUTO_FREE char *pattern = pattern_from_literal(dot_git);

	FOR_EACH(rule, &session->rules.policy.paths)
		if (rule->kind == RULE_PROTECT && text_equal(rule->pattern, pattern))
			return true;
	return false;
}

static bool is_known_top(const struct session *session, const char *top)
{
	FOR_EACH(each, &session->repositories.all)
		if (text_equal((*each)->top, top))
			return true;
	return has_pinned_pointer(session, top);
}

static struct known_repository *repository_at(const struct session *session, const char *git_dir)
{
	AUTO_FREE char *common = git_dir ? git_dir_common(git_dir) : NULL;

	return common ? repository_by_common(&session->repositories, common) : NULL;
}

const struct old_checkout *checkout_find_old(struct session *session, const char *top)
{
	FOR_EACH(checkout, &session->old_checkouts)
		if (text_equal(checkout->top, top))
			return checkout;
	AUTO_FREE char *git_dir = is_known_top(session, top) ? checkout_git_dir(top) : NULL;
	struct known_repository *repository = repository_at(session, git_dir);
	if (!repository || checkout_is_new(session, top))
		return NULL;
	struct old_checkout *added = ARRAY_ADD(&session->old_checkouts);
	*added = (struct old_checkout){ xstrdup(top), TAKE(git_dir), repository };
	return added;
}

/* A rule for one place, such as a hook's script, holds whatever is cloned there. */
static bool has_only_rules_for_any_folder(const struct session *session, const char *path,
					  const char *top)
{
	FOR_EACH(rule, &session->rules.policy.paths) {
		const bool restricts = rule->kind == RULE_PROTECT || rule->kind == RULE_DENY;

		if (restricts && path_rule_covers(rule, path, false) &&
		    (!pattern_first_span(rule->pattern) || pattern_passes(rule->pattern, top) ||
		     pattern_covers(rule->pattern, top)))
			return false;
	}
	return true;
}

static bool is_in_new(const struct session *session, const struct proposal *proposal,
		      const char *top)
{
	const struct entry_state *before = &proposal->before;

	/* A folder of the user's can be moved into a new checkout, and its files stay theirs. */
	if (before->mode && !followed_has(&session->placed, before->device, before->inode))
		return false;
	return has_only_rules_for_any_folder(session, proposal->path, top);
}

/* Git removes a worktree's .git among its other files, in no order. */
static bool was_new(const struct session *session, const struct proposal *proposal, const char *top)
{
	struct stat status;

	return !proposal->after.mode && lstat(top, &status) == 0 &&
	       followed_has(&session->new_checkouts, status.st_dev, status.st_ino);
}

struct checkout checkout_of(struct session *session, const struct proposal *proposal)
{
	struct checkout found = { .top = xstrdup(proposal->path) };

	for (char *slash; !found.place.repository && (slash = strrchr(found.top, '/'));) {
		const char *top = found.top;

		*slash = '\0';
		found.place.inner = proposal->path + strlen(top) + 1;
		if ((checkout_is_new(session, top) || was_new(session, proposal, top)) &&
		    is_in_new(session, proposal, top)) {
			AUTO_FREE char *git_dir = checkout_git_dir(top);

			found.place.repository = repository_at(session, git_dir);
			found.is_new = true;
			found.is_third_party = !found.place.repository;
			break;
		}
		const struct old_checkout *old = *top ? checkout_find_old(session, top) : NULL;
		if (old) {
			found.place.repository = old->repository;
			found.git_dir = old->git_dir;
		}
	}
	found.place.repository = found.place.repository ?: session->repositories.all.items[0];
	found.place.is_in_checkout = *found.top;
	return found;
}

void checkout_done(struct checkout *checkout)
{
	free(checkout->top);
}
