/* Which changes the policy keeps out of the real folder, and which could run there later. */
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/copy/review.h"
#include "policy/parse/expand.h"

#define EXECUTABLE (S_IXUSR | S_IXGRP | S_IXOTH)

static bool is_restricted(const struct review *review, const char *path, mode_t mode)
{
	AUTO_FREE char *real = path_join(review->copy->original, path);

	return mode && path_filter_restricts(&review->filter, real, mode);
}

static bool is_executable(const struct node *node)
{
	return S_ISREG(node->mode) && (node->mode & EXECUTABLE);
}

/* By its text, which also judges a link to what is not there yet, and by the links on its way. */
static const char *link_warning(const struct review *review, const struct change *change)
{
	const char *original = review->copy->original, *link = change->after.link;
	AUTO_FREE char *parent = path_parent(change->path);
	AUTO_FREE char *joined = xasprintf("%s/%s/%s", original, parent, link);
	AUTO_FREE char *target = path_tidy(joined);
	AUTO_FREE char *closed = xasprintf("%s/", target);

	if (*link == '/' || !path_beneath(target, original) ||
	    tree_escapes(review->tree, change->path))
		return "a link that leaves the workspace";
	if (path_filter_restricts(&review->filter, target, S_IFREG) ||
	    folded_filter_restricts(&review->folded, target, S_IFREG) ||
	    strcasestr(closed + strlen(original), "/.git/"))
		return "a link to a restricted path, or into a git folder";
	return NULL;
}

static bool has_sibling(const struct review *review, const char *path, const char *name)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *sibling = path_join(parent, name);
	AUTO_CLOSE int fd = tree_open(review->tree, sibling, O_PATH | O_NOFOLLOW);

	return fd >= 0;
}

/* Git takes any folder with these for a repository, whatever it is called. */
static bool shapes_a_repository(const struct review *review, const char *path)
{
	const char *name = basename(path);

	return (text_equal(name, "HEAD") || text_equal(name, "config") ||
		text_equal(name, "commondir")) &&
	       has_sibling(review, path, "HEAD") &&
	       (has_sibling(review, path, "refs") || has_sibling(review, path, "commondir"));
}

static const char *warning_for(const struct review *review, const struct change *change)
{
	if (change->after.mode && shapes_a_repository(review, change->path))
		return "part of a bare git repository, whose settings could run commands";
	if (S_ISLNK(change->after.mode))
		return link_warning(review, change);
	/* A patch does not show this. */
	if (change->after.mode & ~change_before(review, change)->mode & S_IWOTH)
		return is_executable(&change->after) ? "an executable that everyone may write"
						     : "everyone may write it";
	if (!is_executable(&change->after))
		return NULL;
	return is_executable(change_before(review, change)) ? "a changed executable"
							    : "a new executable";
}

/* A running sandbox could swap the file between this check and its being brought over. */
static bool has_users_version(const struct review *review, const struct change *change)
{
	const struct change *end = review->changes.items + review->changes.count,
			    *next = change + 1;

	if (review->running)
		return false;
	if (!S_ISDIR(change->after.mode) && !S_ISDIR(change_before(review, change)->mode))
		return users_version_in_copy(review->users_versions, change->path);
	/* A folder that is made or removed goes with what is in it. */
	for (; next < end && path_beneath(next->path, change->path); next++)
		if (next->withheld)
			return false;
	return next > change + 1 && !change->after.mode != !change_before(review, change)->mode;
}

static void judge_restricted(const struct review *review, struct change *change)
{
	if (!has_users_version(review, change))
		change->withheld = "the policy protects it";
	else if (!S_ISDIR(change->after.mode | change_before(review, change)->mode))
		change->warning = "a protected file, at another version of yours";
}

/* The real folder would take it for another name, which the copy did not. */
static bool may_fold_to_restricted(const struct review *review, const struct change *change)
{
	AUTO_FREE char *real = path_join(review->copy->original, change->path);
	const mode_t before = change_before(review, change)->mode;

	return folded_filter_restricts(&review->folded, real, change->after.mode) ||
	       folded_filter_restricts(&review->folded, real, before) ||
	       (!before && folded_filter_doubts(&review->folded, change->path));
}

/* From the last, so that a folder comes after what is in it. */
void check_changes(struct review *review)
{
	for (size_t i = review->changes.count; i-- > 0;) {
		struct change *change = &review->changes.items[i];

		if (change->withheld)
			continue;
		if (is_restricted(review, change->path, change->after.mode) ||
		    is_restricted(review, change->path, change_before(review, change)->mode))
			judge_restricted(review, change);
		else if (may_fold_to_restricted(review, change))
			change->withheld = "the real folder folds case, and could take it for a "
					   "protected name";
		else
			change->warning = warning_for(review, change);
	}
}
