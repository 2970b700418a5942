/*
 * `apply` neither makes nor removes a worktree. The files of a new one would be a stray folder in
 * the real checkout, and without its files a removed one would be left a shell.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/worktrees.h"

#define MADE "the copy made this worktree, so only its commits come over"
#define REMOVED "the copy removed this worktree, and yours is left as it is"

static bool has(int root, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_CLOSE int fd = tree_open(root, path, O_PATH);

	return !tree_is_missing(fd);
}

/* A removal that met a protected file has taken only some of these. */
static bool is_gone(const struct copy *copy, const struct repository *linked)
{
	AUTO_CLOSE int top = tree_open_root(copy->copy_mapping.to);
	AUTO_CLOSE int real = tree_open_root(linked->git_dir);

	return !has(top, linked->top + strlen(copy->copy_mapping.from) + 1, ".git") ||
	       !has(top, linked->copied, "HEAD") ||
	       (!has(top, linked->copied, "index") && has(real, "", "index"));
}

bool worktree_is_removed(const struct copy *copy, const struct repository *repository)
{
	FOR_EACH(other, &copy->repositories)
		if (path_beneath(repository->top, other->top) &&
		    copy_primary_of(copy, other) != other && is_gone(copy, other))
			return true;
	return false;
}

void worktrees_note_removed(struct review *review)
{
	const struct copy *copy = review->copy;

	FOR_EACH(repository, &copy->repositories) {
		const char *place = path_beneath(repository->top, copy->original);

		if (!place || !*place || copy_primary_of(copy, repository) == repository ||
		    !is_gone(copy, repository))
			continue;
		AUTO_FREE char *pointer = path_join(place + 1, ".git");
		const struct baseline_entry *entry = baseline_find(&review->baseline, pointer);
		*ARRAY_ADD(&review->changes) =
			(struct change){ .path = entry->path,
					 .entry = (size_t)(entry - review->baseline.entries.items),
					 .withheld = REMOVED };
	}
}

static bool starts_a_worktree(const struct review *review, const struct change *change)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!strchr(change->path, '/') ||
	    tree_read_file(review->tree, change->path, PATH_MAX, &text) < 0 ||
	    !text_after(buffer_text(&text), "gitdir: "))
		return false;
	AUTO_FREE char *holder = path_parent(text.data);
	return text_equal(basename(holder), "worktrees");
}

static bool is_named(const struct strlist *paths, const char *top, const char *path)
{
	FOR_EACH(named, paths)
		if (path_beneath(*named, top) &&
		    (path_beneath(path, *named) || path_beneath(*named, path)))
			return true;
	return false;
}

/* The change to its .git stands for them all. */
static void pass_over(struct review *review, const struct change *pointer,
		      const struct strlist *paths)
{
	AUTO_FREE char *top = path_parent(pointer->path);
	struct change *first = review->changes.items, *end = first + review->changes.count;
	struct change *change = first + (pointer - first);

	while (change > first && path_beneath(change[-1].path, top))
		change--;
	for (; change < end && path_beneath(change->path, top); change++)
		if (change != pointer && !is_named(paths, top, change->path))
			change->selected = false;
}

void worktrees_withhold(struct review *review, const struct strlist *paths)
{
	FOR_EACH(change, &review->changes) {
		if (!text_equal(basename(change->path), ".git"))
			continue;
		if (change->after.mode && starts_a_worktree(review, change))
			change->withheld = MADE;
		else if (!text_equal(change->withheld, REMOVED))
			continue;
		pass_over(review, change, paths);
	}
}
