/* The worktrees of a repository share its branches, and each has a HEAD of its own. */
#include <fcntl.h>

#include "base/text.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/worktrees.h"

bool worktree_is_on_both_sides(const struct copy *copy, const struct repository *repository)
{
	AUTO_CLOSE int real = tree_open_root(repository->git_dir);

	return !tree_is_missing(real) && !worktree_is_removed(copy, repository);
}

static void claim(json_t *claims, const char *git_dir, ptrdiff_t number)
{
	AUTO_CLOSE int fd = tree_open_root(git_dir);
	AUTO_FREE char *branch = refs_branch_of(fd, "");

	if (branch)
		json_object_set_new_nocheck(claims, branch, json_integer(number));
}

/*
 * Having a branch checked out in the real folder counts for more than in the copy. Of two, the
 * linked one wins, since a bare repository has a HEAD too.
 */
json_t *worktrees_claim_branches(const struct copy *copy, const struct repository *primary)
{
	json_auto_t *real = json_object();
	json_t *claims = json_object();
	const char *name;
	json_t *value;

	FOR_EACH(repository, &copy->repositories) {
		if (copy_primary_of(copy, repository) != primary ||
		    !worktree_is_on_both_sides(copy, repository))
			continue;
		AUTO_FREE char *copied = path_join(copy->copy_mapping.to, repository->copied);
		claim(real, repository->git_dir, repository - copy->repositories.items);
		claim(claims, copied, repository - copy->repositories.items);
	}
	json_object_foreach(real, name, value)
		json_object_set_nocheck(claims, name, value);
	return claims;
}

static bool brings_its_own(const struct copy *copy, const struct repository *primary,
			   const char *path)
{
	AUTO_FREE char *copied = path_join(primary->copied, path);

	FOR_EACH(repository, &copy->repositories)
		if (text_equal(repository->copied, copied))
			return worktree_is_on_both_sides(copy, repository);
	return false;
}

void worktrees_add_detached(int common, const struct copy *copy, const struct repository *primary,
			    json_t *into)
{
	AUTO_DIR DIR *folder = tree_list(common, "worktrees");
	const int format = refs_format(common);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *path = path_join("worktrees", entry->d_name);
		AUTO_FREE char *name = path_join(path, "HEAD");
		AUTO_CLOSE int git_dir = tree_open(common, path, O_PATH | O_DIRECTORY);
		json_auto_t *refs = json_object();

		refs_read_head(git_dir, format, refs);
		if (refs_head(refs) && !(copy && brings_its_own(copy, primary, path)))
			json_object_set_nocheck(into, name, json_object_get(refs, "HEAD"));
	}
}

bool is_worktree_head(const char *name)
{
	return text_after(name, "worktrees/") != NULL;
}
