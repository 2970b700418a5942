#include "cgfence/broker/check_git.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/broker/checkouts.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"
#include "checked/git_path.h"
#include "policy/parse/expand.h"
#include "rules/validate.h"

char *plain_target(const char *folder, const char *text)
{
	const char *rest = text;

	while (text_after(rest, "../"))
		rest += strlen("../");
	AUTO_FREE char *names = xasprintf("/%s", rest + (*text == '/'));
	if (!text_equal(rest, "..") && !path_is_normal(names))
		return NULL;
	AUTO_FREE char *joined = *text == '/' ? xstrdup(text) : path_join(folder, text);
	return path_tidy(joined);
}

/* What a file of one line names, after `prefix`. */
static char *target_of(const char *folder, const struct buffer *content, const char *prefix)
{
	const char *text = buffer_text(content);
	AUTO_FREE char *line = xstrndup(text, strcspn(text, "\r\n"));
	const char *target = text_after(line, prefix);

	return target && strlen(line) + 1 >= content->length ? plain_target(folder, target) : NULL;
}

static bool protects_in(const struct session *session, const char *git_dir, const char *name)
{
	AUTO_FREE char *path = path_join(git_dir, name);

	return session_protects(session, path);
}

/* One of the repository's own, whose settings the sandbox cannot write. */
static bool is_safe_git_dir(const struct session *session, const char *git_dir)
{
	FOR_EACH(store, &session->repositories.stores) {
		const char *inner = path_beneath(git_dir, *store);

		if (inner && (text_after(inner, "/modules/") || text_after(inner, "/worktrees/")))
			return protects_in(session, git_dir, "config") &&
			       protects_in(session, git_dir, "hooks") &&
			       protects_in(session, git_dir, "commondir");
	}
	return false;
}

struct verdict check_pointer(struct session *session, const struct proposal *proposal)
{
	AUTO_FREE char *top = path_parent(proposal->path);
	AUTO_FREE char *old = target_of(top, &proposal->before.content, "gitdir: ");
	AUTO_FREE char *new = target_of(top, &proposal->after.content, "gitdir: ");
	const bool is_file = S_ISREG(proposal->after.mode);

	/* It cannot be found once this file is gone. */
	checkout_find_old(session, top);
	if (is_file && old && text_equal(old, new))
		return PASSED;
	if (!checkout_is_inner(session, top))
		return refusal("it says which repository the sandbox's own folder belongs to");
	if (!proposal->after.mode && S_ISREG(proposal->before.mode))
		return PASSED;
	if (is_file && !proposal->before.mode && new &&is_safe_git_dir(session, new) &&
	    folder_is_empty(proposal->folder))
		return PASSED;
	return refusal("it is protected, since git would obey the repository that it leads to");
}

static bool is_in_use(const struct session *session, const char *git_dir)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int folder = tree_open_root(git_dir);
	struct stat status;

	FOR_EACH(each, &session->repositories.all)
		if (text_equal((*each)->git_dir, git_dir))
			return true;
	if (folder < 0 || tree_read_file(folder, "gitdir", LIMIT_PATH_BYTES, &text) < 0 ||
	    !text.length)
		return false;
	text.data[strcspn(text.data, "\r\n")] = '\0';
	return fstatat(folder, text.data, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* For a name that an earlier worktree had. A new name's files are the sandbox's to write. */
static bool starts_worktree(const struct session *session, const char *git_dir,
			    const struct proposal *proposal)
{
	const char *inner = path_beneath(proposal->path, git_dir);
	AUTO_FREE char *pointer = target_of(git_dir, &proposal->after.content, "");
	AUTO_FREE char *top = pointer ? path_parent(pointer) : NULL;

	if (proposal->before.mode || !S_ISREG(proposal->after.mode) || !pointer)
		return false;
	if (text_equal(inner, "/commondir"))
		return text_equal(proposal->after.content.data, "../..\n");
	return text_equal(inner, "/gitdir") && text_equal(basename(pointer), ".git") &&
	       checkout_is_inner(session, top);
}

struct verdict check_worktree_part(const struct session *session, const struct proposal *proposal)
{
	AUTO_FREE char *git_dir = git_path_worktree(proposal->path, &session->repositories.stores);

	if (!proposal->after.mode)
		return is_in_use(session, git_dir) ? refusal("its worktree is still there")
						   : PASSED;
	if (entry_content_equal(&proposal->before, &proposal->after) ||
	    starts_worktree(session, git_dir, proposal))
		return PASSED;
	return refusal("it is protected, since git would obey the folder that it names");
}

/* Git copies the user's templates, from which the repository's own hooks came too. */
static bool is_users_hook(const struct session *session, const struct proposal *proposal)
{
	const char *common = session->repositories.all.items[0]->common;
	AUTO_ENTRY_STATE struct entry_state own = { 0 };

	if (!common)
		return false;
	AUTO_FREE char *path = xasprintf("%s/hooks/%s", common, basename(proposal->path));
	AUTO_CLOSE int folder = entry_folder(path);
	return folder >= 0 && session_protects(session, path) &&
	       entry_read(folder, basename(path), &own) == 0 &&
	       entry_content_equal(&own, &proposal->after);
}

struct verdict check_hook(const struct session *session, const struct proposal *proposal)
{
	const char *name = basename(proposal->path);
	const bool is_sample = text_equal(strrchr(name, '.'), ".sample");
	const mode_t before = proposal->before.mode, after = proposal->after.mode;

	if (text_equal(name, "hooks") ? S_ISDIR(before | after)
				      : is_sample && S_ISREG(before | after))
		return PASSED;
	if (!before && S_ISREG(after) && is_users_hook(session, proposal))
		return PASSED;
	return refusal("git would run it outside the sandbox");
}

static bool is_test_link(const struct entry_state *state)
{
	return S_ISLNK(state->mode) && text_equal(state->content.data, "testing");
}

struct verdict check_link_test(const struct proposal *proposal)
{
	const struct entry_state *before = &proposal->before, *after = &proposal->after;

	if (before->mode ? is_test_link(before) && !after->mode : is_test_link(after))
		return PASSED;
	return refusal("git would read and write through it, outside the sandbox");
}
