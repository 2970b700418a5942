/* Makes git work in a new copy, which no sandbox has touched yet. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/copier.h"
#include "cgfence/copy/git.h"
#include "cgfence/copy/refs.h"
#include "policy/gitconfig.h"

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !text_equal(name, *names))
		names++;
	return *names != NULL;
}

/* What ties a git folder to other checkouts stays behind. */
bool checkout_wants(const char *name)
{
	return !is_among(name, WORDS("worktrees", "commondir", "gitdir", "locked", "gc.pid"));
}

/* See own_refs.c for the tables. */
static bool is_wanted_of_linked(const char *name)
{
	return checkout_wants(name) && !text_equal(name, "reftable");
}

static bool is_shared_by_worktrees(const char *name)
{
	return is_among(name, WORDS("objects", "refs", "reftable", "packed-refs", "config", "hooks",
				    "info", "logs", "shallow", "lfs", "rr-cache", "description"));
}

char *checkout_follow(const char *folder, const char *name, const char *prefix)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *text = git_file_read(path);
	const char *target = text ? text_after(text, prefix) : NULL;
	AUTO_FREE char *joined = target ? path_join(*target == '/' ? "" : folder, target) : NULL;

	return joined ? realpath(joined, NULL) : NULL;
}

static bool has_readable(const struct path_filter *filter, const char *folder, const char *name)
{
	AUTO_FREE char *path = path_join(folder, name);
	struct stat status;

	return stat(path, &status) == 0 && path_filter_lets_read(filter, path, status.st_mode);
}

bool checkout_takes_commits(const struct path_filter *filter, const char *common)
{
	AUTO_FREE char *objects = path_join(common, "objects");
	AUTO_FREE char *branches = path_join(
		common, refs_format_at(common) == REFS_IN_TABLES ? "reftable" : "refs/heads");

	return path_filter_lets_write(filter, objects, S_IFDIR) &&
	       path_filter_lets_write(filter, branches, S_IFDIR);
}

static bool is_own(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && status.st_uid == geteuid();
}

bool checkout_find(const struct path_filter *filter, const char *workspace, struct repository *ret)
{
	AUTO_FREE char *top = xstrdup(workspace);

	for (; strlen(top) > 1; *strrchr(top, '/') = '\0') {
		AUTO_FREE char *dot_git = path_join(top, ".git");
		AUTO_FREE char *git_dir =
			checkout_follow(top, ".git", "gitdir: ") ?: realpath(dot_git, NULL);

		if (!git_dir)
			continue;
		AUTO_FREE char *common =
			checkout_follow(git_dir, "commondir", "") ?: xstrdup(git_dir);
		if (!has_readable(filter, git_dir, "HEAD") ||
		    !has_readable(filter, common, "objects"))
			return false;
		const bool writable = checkout_takes_commits(filter, common);
		if (!writable && !text_equal(top, workspace) && !is_own(dot_git))
			return false;
		*ret = (struct repository){ TAKE(top), TAKE(git_dir), TAKE(common), xstrdup(".git"),
					    writable };
		return true;
	}
	return false;
}

/* Git reads these in the folders above a workspace that is only a part of its checkout. */
static int copy_parents_settings(struct copier *copier, int to)
{
	static const char *const names[] = { ".gitignore", ".gitattributes", ".gitmodules",
					     ".mailmap" };
	const struct copy *copy = copier->copy;
	AUTO_FREE char *parent = xstrdup(copy->original);
	int result = 0;

	while (result == 0 && strlen(parent) > strlen(copy->copy_mapping.from)) {
		*strrchr(parent, '/') = '\0';
		const char *inner = path_beneath(parent, copy->copy_mapping.from);
		AUTO_CLOSE int fd = tree_open(to, inner + (*inner == '/'), O_PATH | O_DIRECTORY);

		for (size_t i = 0; i < COUNT_OF(names); i++)
			result = result ?: copier_take(copier, parent, names[i], fd);
	}
	return result;
}

int checkout_copy(struct copier *copier, const struct repository *real, int to)
{
	AUTO_CLOSE int fd =
		mkdirat(to, ".git", 0755) < 0 ? -1 : openat(to, ".git", O_PATH | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(copier->error, "cannot make %s/.git",
				  copier->copy->copy_mapping.to);
	copier->in_git = true;
	const bool is_linked = !text_equal(real->git_dir, real->common);
	int result = copier_fill(copier, real->git_dir, fd,
				 is_linked ? is_wanted_of_linked : checkout_wants)
			     ?: copy_parents_settings(copier, to);
	if (result == 0 && is_linked)
		result = copier_fill(copier, real->common, fd, is_shared_by_worktrees);
	copier->in_git = false;
	if (text_equal(real->top, copier->copy->original))
		baseline_add(&copier->baseline, ".git")->node.mode = S_IFDIR;
	return result == 0 && checkout_names_work_tree(real)
		       ? checkout_set_work_tree(copier, to, real)
		       : result;
}

static bool is_absent_by_design(const struct copier *copier, const char *path)
{
	return !path_beneath(path, copier->copy->original) || copier_left_out(copier, path);
}

/* Otherwise git would take what was left out for deleted, and `commit -a` would record that. */
static int excuse_absent(struct copier *copier, const struct repository *repository,
			 const char *scratch)
{
	const struct copy_mapping *copy_mapping = &copier->copy->copy_mapping;
	AUTO_FREE char *git_dir = path_join(copy_mapping->to, repository->copied);
	AUTO_FREE char *top = xasprintf("%s%s", copy_mapping->to,
					path_beneath(repository->top, copy_mapping->from));
	const struct git git = { .git_dir = git_dir, .common_dir = scratch, .work_tree = top };
	AUTO_BUFFER struct buffer tracked = { 0 };
	AUTO_BUFFER struct buffer absent = { 0 };
	size_t at = 0;
	const int result = git_make_scratch(scratch, repository, copier->error)
				   ?: git_run(&git, WORDS("ls-files", "-z", "-t", "--stage"), NULL,
					      &tracked, copier->error);

	for (const char *line; result == 0 && (line = git_field(&tracked, &at));) {
		const char *name = strchrnul(line, '\t') + 1;
		AUTO_FREE char *path = path_join(repository->top, name);

		if (*line == 'H' && is_absent_by_design(copier, path))
			buffer_add(&absent, name, strlen(name) + 1);
	}
	/* Files can be copied and applied without git. */
	if (result < 0 || !absent.length)
		return result == -ENOPKG ? 0 : result;
	return git_run(&git, WORDS("update-index", "--skip-worktree", "-z", "--stdin"), &absent,
		       NULL, copier->error);
}

char *checkout_refs_file(const struct copy *copy, const struct repository *repository)
{
	return xasprintf("%s/refs-%td", copy->folder, repository - copy->repositories.items);
}

/* Refs that cannot be read are no reason not to start: `diff` and `apply` will say so. */
static int note_refs(struct copier *copier, int to, int git_dir,
		     const struct repository *repository)
{
	AUTO_CLOSE int common = tree_open(to, copy_primary_of(copier->copy, repository)->copied,
					  O_PATH | O_DIRECTORY);
	AUTO_FREE char *path = checkout_refs_file(copier->copy, repository);
	json_auto_t *refs = json_object();

	errno = refs_read_direct(git_dir, common, refs) < 0 ? 0 : -refs_save(refs, path);
	return errno ? fail_errno(copier->error, "cannot write %s", path) : 0;
}

static bool may_miss_files(const struct copier *copier, const struct repository *repository)
{
	FOR_EACH(path, &copier->left_out_list)
		if (path_beneath(*path, repository->top))
			return true;
	return !path_beneath(repository->top, copier->copy->original);
}

/* The workspace's own repository stands alone in the copy, even if it is a linked worktree. */
static int unlink_tables(struct copier *copier, const char *work)
{
	const struct repository *real = copier->copy->repositories.items;
	AUTO_FREE char *scratch = path_join(work, "stand-in");

	if (!real || text_equal(real->git_dir, real->common) ||
	    refs_format_at(real->common) != REFS_IN_TABLES)
		return 0;
	return own_refs_install(copier, real, scratch);
}

int checkout_finish(struct copier *copier, int to)
{
	struct copy *copy = copier->copy;
	AUTO_FREE char *work = NULL;
	int result = copy_make_work(copy, &work, copier->error) ?: unlink_tables(copier, work) ?: inner_checkouts_add(copier, to);

	for (size_t i = 0; result == 0 && i < copy->repositories.count; i++) {
		const struct repository *repository = &copy->repositories.items[i];
		AUTO_CLOSE int git_dir = tree_open(to, repository->copied, O_PATH | O_DIRECTORY);
		AUTO_FREE char *scratch = xasprintf("%s/%zu", work, i);

		result = note_refs(copier, to, git_dir, repository);
		if (result == 0 && faccessat(git_dir, "index", F_OK, 0) == 0 &&
		    may_miss_files(copier, repository))
			result = excuse_absent(copier, repository, scratch);
	}
	copy_clear_work(copy);
	return result;
}
