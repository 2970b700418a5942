/* Compares each change with the real folder as it is now. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cgfence/copy/review.h"

static int real_matches_copy(const struct review *review, const struct change *change)
{
	AUTO_CONTENT struct content real = CONTENT_INIT;
	AUTO_CONTENT struct content copied = CONTENT_INIT;

	if (!nodes_alike(&change->real, &change->after))
		return 0;
	if (!S_ISREG(change->after.mode))
		return 1;
	const int result = content_open(review->real, change->path, &real)
				   ?: content_open(review->tree, change->path, &copied);
	if (result < 0)
		return tree_is_missing(result) ? 0 : result;
	return content_equal(&real, &copied);
}

static int real_is_untouched(const struct review *review, const struct change *change)
{
	const struct baseline_entry *entry = &review->baseline.entries.items[change->entry];

	if (S_ISDIR(entry->node.mode))
		return S_ISDIR(change->real.mode);
	if (!nodes_alike(&change->real, &entry->node))
		return 0;
	return S_ISREG(entry->node.mode) ? matches_baseline(review, entry, review->real) : 1;
}

/* Whether nothing will be left in this real folder once the deletions are done. */
static bool will_be_empty(const struct review *review, const char *path)
{
	AUTO_DIR DIR *folder = tree_list(review->real, path);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *inner = path_join(path, entry->d_name);
		const struct change *change = review_find(review, inner);

		if (!change || !change->selected || change->withheld || change->after.mode ||
		    (entry->d_type == DT_DIR) != S_ISDIR(change_before(review, change)->mode) ||
		    (entry->d_type == DT_DIR && !will_be_empty(review, inner)))
			return false;
	}
	return folder != NULL;
}

/* `parent` is the real folder that holds the path, or negative. */
static const char *obstacle_above(const struct review *review, const struct change *change,
				  int parent)
{
	AUTO_FREE char *path = path_parent(change->path);
	const struct change *above = review_find(review, path);
	const bool is_tended = above && change_is_pending(above);

	if (parent < 0 && is_tended && S_ISDIR(above->after.mode))
		return NULL;
	if (parent < 0)
		return parent == -ELOOP ? "a folder above it is now a symlink"
					: "its folder is gone";
	if (!is_tended && faccessat(parent, ".", W_OK, 0) < 0)
		return "its folder cannot be written";
	return NULL;
}

static const char *describe_clash(const struct node *before, const struct change *change)
{
	if (!change->real.mode)
		return "you deleted it, and the copy changed it";
	if (!change->after.mode)
		return "you changed it, and the copy deleted it";
	return before->mode ? "both you and the copy changed it" : "both you and the copy added it";
}

/* A folder is in place once it is there, unless an `apply` stopped before giving it its mode. */
static bool folder_is_settled(const struct node *before, const struct change *change)
{
	if (!change->after.mode)
		return S_ISDIR(before->mode) && !S_ISDIR(change->real.mode);
	return S_ISDIR(change->after.mode) && S_ISDIR(change->real.mode) &&
	       !S_ISDIR(before->mode) && change->real.mode != (change->after.mode | S_IRWXU);
}

static int judge_change(const struct review *review, struct change *change, int parent)
{
	const struct node *before = change_before(review, change);
	int result = real_matches_copy(review, change);

	change->settled = result > 0 || folder_is_settled(before, change);
	if (result < 0 || change->settled)
		return result;
	result = real_is_untouched(review, change);
	if (result < 0)
		return result;
	/* Between a file and a folder of the same name there is a moment with neither. */
	const bool is_half_done =
		change->real.mode ? S_ISDIR(change->real.mode) && S_ISDIR(change->after.mode)
				  : S_ISDIR(before->mode) != S_ISDIR(change->after.mode);
	if (!result && !is_half_done)
		change->conflict = describe_clash(before, change);
	else if (S_ISDIR(change->real.mode) && change->after.mode && !S_ISDIR(change->after.mode) &&
		 !will_be_empty(review, change->path))
		change->conflict = "the copy replaced this folder, and yours holds other files";
	else
		change->conflict = obstacle_above(review, change, parent);
	return 0;
}

int find_conflicts(struct review *review)
{
	FOR_EACH(change, &review->changes) {
		if (!change_is_pending(change))
			continue;
		const char *name;
		AUTO_CLOSE int parent = tree_open_parent(review->real, change->path, &name);
		int result = parent >= 0               ? node_read(parent, name, &change->real)
			     : tree_is_missing(parent) ? 0
						       : parent;

		result = result ?: judge_change(review, change, parent);
		if (result == -EACCES)
			change->conflict = "you may no longer read it";
		else if (result < 0)
			return review_fail(review, result, "compare", change->path);
	}
	return 0;
}
