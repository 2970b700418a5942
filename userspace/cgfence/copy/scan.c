/* Finds what differs between the copy and its baseline. The sandbox may still be at work. */
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "cgfence/copy/copier.h"
#include "cgfence/copy/review.h"
#include "cgfence/limits.h"

struct scan {
	struct review *review;
	bool stamps_tell;
	int depth;
};

bool nodes_alike(const struct node *a, const struct node *b)
{
	return a->mode == b->mode && a->size == b->size && text_equal(a->link, b->link);
}

int matches_baseline(const struct review *review, const struct baseline_entry *entry, int root)
{
	AUTO_CONTENT struct content old = CONTENT_INIT;
	AUTO_CONTENT struct content present = CONTENT_INIT;
	const int result = baseline_open(&review->baseline, entry, review->real, &old)
				   ?: content_open(root, entry->path, &present);

	if (result < 0)
		return result == -ESTALE || tree_is_missing(result) ? 0 : result;
	return content_equal(&old, &present);
}

static struct change *add_change(struct review *review, const struct baseline_entry *entry,
				 struct node *after)
{
	struct change *change = ARRAY_ADD(&review->changes);

	change->path = entry->path;
	change->entry = (size_t)(entry - review->baseline.entries.items);
	SWAP(change->after, *after);
	return change;
}

static int is_unchanged(const struct scan *scan, const struct baseline_entry *entry,
			const struct node *node)
{
	if (!S_ISREG(node->mode) || !S_ISREG(entry->node.mode))
		return nodes_alike(node, &entry->node);
	if (scan->stamps_tell && stamp_equal(node->stamp, entry->in_copy))
		return 1;
	return nodes_alike(node, &entry->node)
		       ? matches_baseline(scan->review, entry, scan->review->tree)
		       : 0;
}

static const char *why_not_entered(const struct scan *scan, const char *path,
				   const struct node *node)
{
	if (name_is_git(basename(path)))
		return "it makes a git repository, whose settings could run commands";
	if (text_after(basename(path), STAGING_PREFIX))
		return "cgfence keeps such names for itself";
	if (strlen(scan->review->copy->original) + 1 + strlen(path) >= PATH_MAX ||
	    (S_ISDIR(node->mode) && scan->depth == LIMIT_COPY_DEPTH))
		return "it lies too deep";
	return NULL;
}

static int scan_folder(struct scan *scan, int dir, const char *name, const char *path);

static int scan_entry(struct scan *scan, int dir, const char *name, const char *path)
{
	struct review *review = scan->review;
	AUTO_NODE struct node node = { 0 };
	int result = node_read(dir, name, &node);

	if (result < 0 || !node.mode)
		return result < 0 ? review_fail(review, result, "read the copy's", path) : 0;
	const bool is_folder = S_ISDIR(node.mode);
	if (!is_folder && !S_ISREG(node.mode) && !S_ISLNK(node.mode)) {
		strlist_add(&review->specials, path);
		return 0;
	}
	struct baseline_entry *entry = baseline_find(&review->baseline, path);
	const char *withheld = why_not_entered(scan, path, &node);
	/* A folder that changes while it is read may list a name twice. */
	if (entry->seen)
		return 0;
	entry->seen = true;
	if (withheld) {
		if (!entry->node.mode)
			add_change(review, entry, &node)->withheld = withheld;
		return 0;
	}
	if (is_folder || (S_ISREG(node.mode) && !stamp_equal(node.stamp, entry->in_copy)))
		tree_unlock(dir, name);
	result = is_unchanged(scan, entry, &node);
	if (result < 0)
		return review_fail(review, result, "read the copy's", path);
	if (!result)
		add_change(review, entry, &node);
	return is_folder ? scan_folder(scan, dir, name, path) : 0;
}

/* A folder that cannot be listed is an error, or all that was in it would count as deleted. */
static int scan_folder(struct scan *scan, int dir, const char *name, const char *path)
{
	AUTO_DIR DIR *folder = tree_list(dir, name);

	if (!folder)
		return tree_is_missing(-errno)
			       ? 0
			       : review_fail(scan->review, -errno, "list the copy's", path);
	for (const struct dirent *entry; (entry = tree_next(folder));) {
		AUTO_FREE char *inner = path_join(path, entry->d_name);

		scan->depth++;
		const int result = scan_entry(scan, dirfd(folder), entry->d_name, inner);
		scan->depth--;
		if (result < 0)
			return result;
	}
	return errno ? review_fail(scan->review, -errno, "list the copy's", path) : 0;
}

/* On tmpfs, a write through a mapping leaves no trace in the file's times. */
static bool stamps_tell(int fd)
{
	struct statfs filesystem;

	return fstatfs(fd, &filesystem) == 0 && filesystem.f_type != TMPFS_MAGIC;
}

int scan_copy(struct review *review)
{
	struct scan scan = { .review = review,
			     .stamps_tell = stamps_tell(review->tree),
			     .depth = -1 };
	const int result = scan_folder(&scan, review->tree, "", "");

	FOR_EACH(entry, &review->baseline.entries)
		if (result == 0 && !entry->seen && !name_is_git(basename(entry->path)))
			add_change(review, entry, &(struct node){ 0 });
	return result;
}
