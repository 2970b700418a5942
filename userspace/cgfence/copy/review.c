#include "cgfence/copy/review.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/worktrees.h"
#include "rules/json.h"

int review_fail(const struct review *review, int code, const char *verb, const char *path)
{
	return fail(review->error, code, "cannot %s %s: %s", verb, *path ? path : ".",
		    strerror(-code));
}

static int rank(char byte)
{
	return byte == '/' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

static int compare_changes(const void *left, const void *right)
{
	const char *a = ((const struct change *)left)->path,
		   *b = ((const struct change *)right)->path;

	for (; *a && *a == *b; a++)
		b++;
	return rank(*a) - rank(*b);
}

struct change *review_find(const struct review *review, const char *path)
{
	return review->changes.count
		       ? bsearch(&(struct change){ .path = path }, review->changes.items,
				 review->changes.count, sizeof(struct change), compare_changes)
		       : NULL;
}

int change_open_before(const struct review *review, const struct change *change,
		       struct content *ret)
{
	return baseline_open(&review->baseline, &review->baseline.entries.items[change->entry],
			     review->real, ret);
}

static int add_policy(struct review *review, const struct policy *policy, struct error *error)
{
	return path_filter_add(&review->filter, policy, error)
		       ?: folded_filter_add(&review->folded, policy, error);
}

/* The policy's files, and the repository's hooks, may have changed since the copy last ran. */
static void add_present_policy(struct review *review)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	struct error ignored;

	if (policy_spec_from_json(review->copy->request, &spec, &ignored) < 0)
		return;
	for (char **variable = environ; variable && *variable; variable++)
		if (strchr(*variable, '='))
			strlist_add(&spec.environment, *variable);
	if (policy_resolve(&spec, &policy, &notes, &ignored) == 0)
		add_policy(review, &policy, &ignored);
}

static int damaged(const struct review *review, int code)
{
	return fail(review->error, code,
		    "cannot read the records in %s: %s. Save what you need from %s, then `cgfence "
		    "discard %s`",
		    review->copy->folder, strerror(-code), review->copy->workspace,
		    review->copy->name);
}

static int load_records(struct review *review, const char *home)
{
	AUTO_POLICY struct policy policy = { .name = xstrdup("copy"),
					     .workspace = xstrdup(review->copy->original),
					     .home = xstrdup(home) };
	const int result = restrictions_from_json(review->copy->restrictions, &policy)
				   ?: baseline_load(review->copy->fd, &review->baseline);

	if (result < 0)
		return damaged(review, result);
	add_present_policy(review);
	return add_policy(review, &policy, review->error);
}

static int open_workspaces(struct review *review)
{
	const struct copy *copy = review->copy;
	AUTO_FREE char *above = path_parent(copy->copy_mapping.to);
	AUTO_CLOSE int holder = tree_open_root(above);

	tree_unlock(holder, basename(copy->copy_mapping.to));
	review->tree = tree_open_root(copy->workspace);
	if (review->tree < 0)
		return fail(review->error, -EIO,
			    "cannot open the copy's workspace %s: %s. If the sandbox removed it, "
			    "`cgfence discard %s`",
			    copy->workspace, strerror(-review->tree), copy->name);
	review->real = tree_open_root(copy->original);
	if (review->real < 0)
		return fail(review->error, -EIO,
			    "cannot open the real folder %s: %s. Put it back, or take what you "
			    "need from %s",
			    copy->original, strerror(-review->real), copy->workspace);
	return 0;
}

static void select_with_folders(const struct review *review, struct change *change)
{
	AUTO_FREE char *parent = path_parent(change->path);
	struct change *above = review_find(review, parent);

	change->selected = true;
	if (above && !above->selected && S_ISDIR(above->after.mode) &&
	    !S_ISDIR(change_before(review, above)->mode))
		select_with_folders(review, above);
}

static int select_paths(struct review *review, const struct strlist *paths)
{
	FOR_EACH(change, &review->changes)
		change->selected = !review->partial;
	FOR_EACH(path, paths) {
		bool known = !**path || baseline_find(&review->baseline, *path)->node.mode;

		FOR_EACH(change, &review->changes)
			if (!**path || path_beneath(change->path, *path)) {
				select_with_folders(review, change);
				known = true;
			}
		if (!known)
			return fail(review->error, -EINVAL,
				    "there is no %s in the copy. `cgfence diff --stat %s` lists "
				    "what changed",
				    *path, review->copy->name);
	}
	worktrees_withhold(review, paths);
	return 0;
}

int review_open(const struct copy *copy, const char *home, const struct strlist *paths,
		struct review *ret, struct error *error)
{
	ret->copy = copy;
	ret->error = error;
	ret->partial = paths->count > 0;
	ret->users_versions = xcalloc(1, sizeof(*ret->users_versions));
	users_versions_open(copy, home, ret->users_versions);
	int result = open_workspaces(ret) ?: load_records(ret, home) ?: scan_copy(ret);

	if (result < 0)
		return result;
	worktrees_note_removed(ret);
	if (ret->changes.count)
		qsort(ret->changes.items, ret->changes.count, sizeof(struct change),
		      compare_changes);
	check_changes(ret);
	result = select_paths(ret, paths) ?: find_conflicts(ret) ?: copy_make_work(copy, &ret->work, error);
	if (result == 0 && !ret->partial)
		extract_commits(ret);
	return result;
}

void review_done(struct review *review)
{
	if (review->work)
		copy_clear_work(review->copy);
	free(review->work);
	close_fd(&review->tree);
	close_fd(&review->real);
	path_filter_done(&review->filter);
	folded_filter_done(&review->folded);
	if (review->users_versions)
		users_versions_done(review->users_versions);
	free(review->users_versions);
	baseline_done(&review->baseline);
	FOR_EACH(change, &review->changes) {
		node_done(&change->after);
		node_done(&change->real);
	}
	free(review->changes.items);
	strlist_done(&review->specials);
	FOR_EACH(extraction, &review->extractions)
		extraction_done(extraction);
	free(review->extractions.items);
	*review = REVIEW_INIT;
}
