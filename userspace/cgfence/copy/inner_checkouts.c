/* Ties the submodules, repositories and linked worktrees beneath the workspace to the new copy. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/copier.h"

/* Where a real git folder has been copied to, from the copy's top, or NULL. */
static char *place_in_copy(const struct copy *copy, const char *git_dir)
{
	FOR_EACH(real, &copy->copy_mapping.git_dirs)
		if (path_beneath(git_dir, *real))
			return *path_beneath(git_dir, *real)
				       ? xasprintf(".git%s", path_beneath(git_dir, *real))
				       : NULL;
	return path_beneath(git_dir, copy->original)
		       ? xstrdup(git_dir + strlen(copy->copy_mapping.from) + 1)
		       : NULL;
}

static bool holds_head(int to, const char *copied)
{
	AUTO_CLOSE int fd = copied ? tree_open(to, copied, O_PATH | O_DIRECTORY) : -1;

	return fd >= 0 && faccessat(fd, "HEAD", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Makes the file `name` lead to `target`. Both that and `folder` start at the copy's top. */
static int repoint(struct copier *copier, int to, const char *folder, const char *name,
		   const char *target)
{
	const char *top = copier->copy->copy_mapping.to;
	AUTO_FREE char *pointer = path_join(folder, name);
	AUTO_FREE char *text =
		xasprintf("%s%s/%s\n", name_is_git(name) ? "gitdir: " : "", top, target);
	AUTO_CLOSE int fd = tree_open(to, pointer, O_WRONLY | O_TRUNC | O_NONBLOCK);
	const int result = fd < 0 ? fd : fd_write_all(fd, text, strlen(text));

	if (result < 0 && !tree_is_missing(result))
		return fail(copier->error, result, "cannot write %s/%s: %s", top, pointer,
			    strerror(-result));
	return 0;
}

static const char *from_top(const struct copy *copy, const char *path)
{
	return path + strlen(copy->copy_mapping.from) + 1;
}

static const struct repository *record(struct copier *copier, const char *top, const char *git_dir,
				       const char *common, const char *copied)
{
	struct repository *repository = ARRAY_ADD(&copier->copy->repositories);

	*repository = (struct repository){ xstrdup(top), xstrdup(git_dir), xstrdup(common),
					   xstrdup(copied),
					   checkout_takes_commits(copier->filter, common) };
	return repository;
}

static int add_plain(struct copier *copier, int to, const char *top, const char *git_dir,
		     bool has_pointer)
{
	AUTO_FREE char *copied = has_pointer ? place_in_copy(copier->copy, git_dir)
					     : xstrdup(from_top(copier->copy, git_dir));

	if (!holds_head(to, copied))
		return 0;
	const struct repository *repository = record(copier, top, git_dir, git_dir, copied);
	const int result =
		has_pointer ? repoint(copier, to, from_top(copier->copy, top), ".git", copied) : 0;
	if (result < 0 || (!has_pointer && !checkout_names_work_tree(repository)))
		return result;
	return checkout_set_work_tree(copier, to, repository);
}

static int open_made(int dir, const char *name)
{
	if (dir < 0 || (mkdirat(dir, name, 0755) < 0 && errno != EEXIST))
		return dir < 0 ? dir : -errno;
	return tree_open(dir, name, O_PATH | O_DIRECTORY);
}

static int copy_git_dir(struct copier *copier, int to, const char *git_dir, const char *shared)
{
	AUTO_CLOSE int common = tree_open(to, shared, O_PATH | O_DIRECTORY);
	AUTO_CLOSE int worktrees = open_made(common, "worktrees");
	AUTO_CLOSE int fd = open_made(worktrees, basename(git_dir));

	if (fd < 0)
		return fail(copier->error, fd, "cannot copy %s: %s", git_dir, strerror(-fd));
	copier->in_git = true;
	const int result = copier_fill(copier, git_dir, fd, NULL);
	copier->in_git = false;
	return result;
}

static int link_worktree(struct copier *copier, int to, const char *top, const char *git_dir,
			 const struct repository *primary)
{
	/* The list of repositories is about to grow, and may move. */
	const char *shared = primary->copied, *common = primary->common;
	const char *place = from_top(copier->copy, top);
	AUTO_FREE char *copied = xasprintf("%s/worktrees/%s", shared, basename(git_dir));
	AUTO_FREE char *pointer = path_join(place, ".git");
	int result = copy_git_dir(copier, to, git_dir, shared);

	result = result ?: repoint(copier, to, copied, "commondir", shared);
	result = result ?: repoint(copier, to, copied, "gitdir", pointer);
	result = result ?: repoint(copier, to, place, ".git", copied);
	if (result < 0)
		return result;
	const struct repository *linked = record(copier, top, git_dir, common, copied);
	return checkout_names_work_tree(linked) ? checkout_set_work_tree(copier, to, linked) : 0;
}

/* Anyone can write a pointer, so the repository has to agree that this is its worktree. */
static bool is_registered(const char *top, const char *git_dir, const char *common)
{
	AUTO_FREE char *expected = xasprintf("%s/worktrees/%s", common, basename(git_dir));
	AUTO_FREE char *back = checkout_follow(git_dir, "gitdir", "");
	AUTO_FREE char *pointer = path_join(top, ".git");

	return text_equal(expected, git_dir) && text_equal(back, pointer);
}

static int add_linked(struct copier *copier, int to, const char *top, const char *git_dir,
		      const char *common)
{
	const struct copy *copy = copier->copy;
	AUTO_FREE char *head = path_join(git_dir, "HEAD");

	if (!is_registered(top, git_dir, common) ||
	    !path_filter_lets_read(copier->filter, head, S_IFREG))
		return 0;
	FOR_EACH(primary, &copy->repositories)
		if (text_equal(primary->common, common))
			return link_worktree(copier, to, top, git_dir, primary);
	/* A bare repository in the workspace is copied, and applied, as so many files. */
	AUTO_FREE char *copied = place_in_copy(copy, git_dir);
	return holds_head(to, copied) ? repoint(copier, to, from_top(copy, top), ".git", copied)
				      : 0;
}

static int add_checkout(struct copier *copier, int to, const char *top)
{
	FOR_EACH(known, &copier->copy->repositories)
		if (text_equal(known->top, top))
			return 0;
	if (text_equal(top, copier->copy->copy_mapping.from))
		return 0;
	AUTO_FREE char *pointed = checkout_follow(top, ".git", "gitdir: ");
	AUTO_FREE char *git_dir = pointed ? xstrdup(pointed) : path_join(top, ".git");
	AUTO_FREE char *common = checkout_follow(git_dir, "commondir", "");
	return common ? add_linked(copier, to, top, git_dir, common)
		      : add_plain(copier, to, top, git_dir, pointed);
}

/* A worktree has to wait for its repository, and its submodules for the worktree. */
int inner_checkouts_add(struct copier *copier, int to)
{
	size_t known;
	int result = 0;

	do {
		known = copier->copy->repositories.count;
		/* Copying a git folder adds nothing to this list. */
		FOR_EACH(top, &copier->checkouts)
			result = result ?: add_checkout(copier, to, *top);
	} while (result == 0 && copier->copy->repositories.count > known);
	return result;
}
