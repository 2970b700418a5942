/*
 * A linked worktree has a stack of tables of its own, and two stacks cannot be laid over each other
 * as two folders of loose refs can. So its copy starts with the shared stack, which also holds the
 * main worktree's HEAD, and git puts the linked one's in its place.
 */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/copy/copier.h"
#include "cgfence/copy/git.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/reftable.h"

static int set_ref(const struct git *git, const char *name, const char *value, struct error *error)
{
	const char *target = text_after(value, SYMBOLIC_PREFIX);

	return git_run(git,
		       target ? WORDS("symbolic-ref", "--", name, target)
			      : WORDS("update-ref", "--no-deref", name, value),
		       NULL, NULL, error);
}

static int drop_refs(const struct git *git, json_t *shared, struct error *error)
{
	AUTO_BUFFER struct buffer commands = { 0 };
	const char *name;
	json_t *value;

	json_object_foreach(shared, name, value)
		if (refs_is_per_worktree(name) && !text_equal(name, "HEAD"))
			buffer_printf(&commands, "delete %s\n", name);
	return git_run(git, WORDS("update-ref", "--no-deref", "--stdin"), &commands, NULL, error);
}

/* One that fails is no loss: ORIG_HEAD and its like may name what has long been pruned. */
static void add_refs(const struct git *git, json_t *own)
{
	struct error ignored;
	const char *name;
	json_t *value;

	json_object_foreach(own, name, value)
		if (refs_is_per_worktree(name) && !text_equal(name, "HEAD"))
			set_ref(git, name, json_string_value(value), &ignored);
}

int own_refs_install(struct copier *copier, const struct repository *real, const char *scratch)
{
	AUTO_FREE char *path = path_join(copier->copy->copy_mapping.to, real->copied);
	AUTO_CLOSE int copied = tree_open_root(path);
	AUTO_CLOSE int git_dir = tree_open_root(real->git_dir);
	const struct git git = { .git_dir = path, .common_dir = scratch };
	json_auto_t *shared = json_object(), *own = json_object();
	struct error *error = copier->error;
	int result = reftable_read(copied, shared) ?: reftable_read(git_dir, own);

	if (result < 0 || !refs_get(own, "HEAD"))
		return fail(error, result ?: -EBADMSG, "cannot read the refs of %s: %s",
			    real->git_dir, strerror(result ? -result : EBADMSG));
	result = git_make_stand_in(scratch, real, error) ?: drop_refs(&git, shared, error);
	result = result ?: set_ref(&git, "HEAD", refs_get(own, "HEAD"), error);
	if (result < 0)
		return result;
	add_refs(&git, own);
	/* Or HEAD@{1} and `git switch -` would lead to where the main worktree has been. */
	return git_run(&git, WORDS("reflog", "expire", "--expire=all", "HEAD"), NULL, NULL, error);
}
