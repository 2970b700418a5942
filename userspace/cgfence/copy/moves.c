/* Decides what becomes of each branch and tag that moved in the copy. It changes nothing real. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/git.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/reftable.h"
#include "cgfence/copy/review.h"
#include "cgfence/copy/worktrees.h"

#define SHORT_ID "%.12s"

struct planner {
	const struct review *review;
	struct extraction *extraction;
	struct git git;
	struct error *error;
};

/* `ret` stays NULL if the two share no history. */
static int find_base(const struct planner *planner, const char *a, const char *b, char **ret)
{
	const int result = git_ask(&planner->git, WORDS("merge-base", a, b), ret, planner->error);

	return result == -ECANCELED ? 0 : result;
}

static bool contains(const struct planner *planner, const char *tip, const char *commit)
{
	AUTO_FREE char *base = NULL;

	return find_base(planner, tip, commit, &base) == 0 && text_equal(base, commit);
}

/* `git add -A` also commits what the user had left uncommitted, and that changes nothing. */
static bool real_file_is(const struct planner *planner, const char *path, const char *id)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_CONTENT struct content file = CONTENT_INIT;
	AUTO_CLOSE int output = git_input(NULL, planner->error);
	const int result = content_open(root, path + 1, &file);
	struct git_process process;
	char found[128] = "";

	if (result < 0 || output < 0)
		return result == -ENOENT && !id[strspn(id, "0")];
	return git_start(&planner->git, WORDS("hash-object", "--no-filters", "--stdin"), file.fd,
			 output, &process, planner->error) == 0 &&
	       git_finish(&process, planner->error) == 0 &&
	       pread(output, found, sizeof(found) - 1, 0) > 0 && text_after(found, id);
}

static bool comes_over(const struct review *review, const char *real_path)
{
	const char *inner = path_beneath(real_path, review->copy->original);
	const struct change *change = inner && *inner ? review_find(review, inner + 1) : NULL;

	return change && !change->withheld;
}

static bool is_open_to_changes(const struct review *review, const char *real_path, mode_t mode)
{
	const char *inner = path_beneath(real_path, review->copy->original);

	return inner && !path_filter_restricts(&review->filter, real_path, mode) &&
	       !folded_filter_restricts(&review->folded, real_path, mode) &&
	       !folded_filter_doubts(&review->folded, inner);
}

/* With `checks_out`, the index will have it, so a file left as it is would undo it at a commit. */
static bool is_off_limits_in(const struct planner *planner, const struct repository *checkout,
			     const struct git_difference *difference, bool checks_out)
{
	AUTO_FREE char *path = path_join(checkout->top, difference->path);
	const bool is_link = text_equal(difference->mode, "120000");

	if (is_open_to_changes(planner->review, path, is_link ? S_IFLNK : S_IFREG))
		return false;
	if (!is_link && real_file_is(planner, path, difference->id))
		return false;
	return (checks_out && !comes_over(planner->review, path)) ||
	       !users_version_in_commit(planner->review->users_versions, path,
					(mode_t)strtoul(difference->mode, NULL, 8), difference->id);
}

/* A linked worktree's branch is there to be merged into the main one. */
static bool is_off_limits(const struct planner *planner, const struct git_difference *difference,
			  bool checks_out)
{
	const struct extraction *extraction = planner->extraction;

	return is_off_limits_in(planner, extraction->repository, difference, checks_out) ||
	       (extraction->primary != extraction->repository &&
		is_off_limits_in(planner, extraction->primary, difference, false));
}

/* A later checkout would write what a commit holds, so a commit is held to the policy too. */
static int find_off_limits(const struct planner *planner, const char *from, const char *to,
			   bool checks_out, char **ret)
{
	AUTO_BUFFER struct buffer output = { 0 };
	struct git_difference difference;
	const int result = git_compare(&planner->git, from, to, &output, planner->error);

	for (size_t at = 0; !*ret && git_next_difference(&output, &at, &difference);)
		if (is_off_limits(planner, &difference, checks_out))
			*ret = xasprintf("it changes %s, which the sandbox may not",
					 difference.path);
	return result;
}

static bool is_checked_out_elsewhere(const struct extraction *extraction, const char *name)
{
	AUTO_CLOSE int common = tree_open_root(extraction->repository->common);
	AUTO_DIR DIR *others = tree_list(common, "worktrees");
	AUTO_FREE char *main_branch = refs_branch_of(common, "");
	bool found = text_equal(main_branch, name);

	for (const struct dirent *entry; !found && others && (entry = tree_next(others));) {
		AUTO_FREE char *branch = refs_branch_of(dirfd(others), entry->d_name);

		found = text_equal(branch, name);
	}
	return found && !text_equal(refs_branch(extraction->real), name);
}

static bool name_clashes(const json_t *refs, const char *name)
{
	const char *other;
	json_t *value;

	json_object_foreach((json_t *)refs, other, value)
		if (!text_equal(name, other) &&
		    (path_beneath(name, other) || path_beneath(other, name)))
			return true;
	return false;
}

/* Succeeds only where no file was changed on both sides, so no merge driver is ever needed. */
static int merge(const struct planner *planner, struct move *move, const char *base)
{
	AUTO_FREE char *message = xasprintf("Merge the copy %s", planner->review->copy->name);
	AUTO_FREE char *tree = NULL, *name = NULL, *address = NULL;
	const struct git *git = &planner->git;
	struct error *error = planner->error;

	if (git_run(git, WORDS("read-tree", "--empty"), NULL, NULL, error) < 0 ||
	    git_run(git, WORDS("read-tree", "-i", "-m", "--aggressive", base, move->from, move->to),
		    NULL, NULL, error) < 0 ||
	    git_ask(git, WORDS("write-tree"), &tree, error) < 0) {
		move->reason = xstrdup("your commits and the copy's change the same file");
		return 0;
	}
	int result =
		git_ask(git, WORDS("log", "-1", "--format=user.name=%cn", move->to), &name, error)
			?: git_ask(git, WORDS("log", "-1", "--format=user.email=%ce", move->to),
				   &address, error);
	AUTO_FREE char *tip = TAKE(move->to);
	move->kind = MOVE_MERGE;
	return result
		       ?: git_ask(git,
				  WORDS("-c", name, "-c", address, "commit-tree", "-m", message,
					"-p", move->from, "-p", tip, tree),
				  &move->to, error);
}

static bool is_mid_operation(const struct extraction *extraction)
{
	static const char *const signs[] = { "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD",
					     "rebase-merge", "rebase-apply" };
	AUTO_CLOSE int git_dir = tree_open_root(extraction->repository->git_dir);
	json_auto_t *in_tables = json_object();

	reftable_read(git_dir, in_tables);
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (faccessat(git_dir, signs[i], F_OK, 0) == 0 || refs_get(in_tables, signs[i]))
			return true;
	return false;
}

static const char *why_it_stays(const struct extraction *extraction, const struct move *move)
{
	if (is_worktree_head(move->name) ||
	    (text_equal(move->name, "HEAD") &&
	     (refs_branch(extraction->start) || refs_branch(extraction->real))))
		return "it is on no branch";
	if (text_after(move->name, "refs/tags/") && move->from)
		return "you have a tag of that name";
	if (move->from && is_mid_operation(extraction))
		return "your checkout is in the middle of a merge or rebase";
	if (!move->from && refs_get(extraction->start, move->name))
		return "you have deleted it";
	if (!move->from && name_clashes(extraction->real, move->name))
		return "its name clashes with one of yours";
	return is_checked_out_elsewhere(extraction, move->name)
		       ? "another worktree has it checked out"
		       : NULL;
}

static int choose(const struct planner *planner, struct move *move)
{
	const struct extraction *extraction = planner->extraction;
	const char *start = refs_get(extraction->start, move->name);
	const char *reason = why_it_stays(extraction, move);
	const char *known = move->from ?: refs_head(extraction->real);
	AUTO_FREE char *base = NULL;

	if (reason) {
		move->reason = xstrdup(reason);
		return 0;
	}
	int result = known ? find_base(planner, known, move->to, &base) : 0;
	const bool rewrites =
		move->from && !text_equal(base, move->from) && text_equal(start, move->from);
	result = result
			 ?: find_off_limits(
				    planner, rewrites ? move->from : base, move->to,
				    text_equal(move->name, refs_branch(extraction->real) ?: "HEAD"),
				    &move->reason);
	if (result < 0 || move->reason)
		return result;
	move->kind = !move->from ? MOVE_CREATE : rewrites ? MOVE_REWRITE : MOVE_FORWARD;
	if (move->kind != MOVE_FORWARD || text_equal(base, move->from))
		return 0;
	if (base && (!start || contains(planner, base, start)))
		return merge(planner, move, base);
	move->reason = xstrdup("it has moved on both sides, and one of them rewrote it");
	return 0;
}

/* A sandbox chooses a worktree's name, which need not be fit for a branch. */
static char *name_for_detached(const struct extraction *extraction, const struct move *move)
{
	if (extraction->repository == extraction->primary && !is_worktree_head(move->name))
		return xstrdup("detached");
	AUTO_FREE char *folder = is_worktree_head(move->name)
					 ? path_parent(move->name)
					 : xstrdup(extraction->repository->copied);
	for (char *at = basename(folder); *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '-';
	return xasprintf("detached-%.64s-" SHORT_ID, basename(folder), move->to);
}

static void set_aside(const struct planner *planner, struct move *move)
{
	const json_t *real = planner->extraction->real;
	AUTO_FREE char *prefix = xstrdup(planner->review->copy->name);
	AUTO_FREE char *detached = name_for_detached(planner->extraction, move);
	const char *tag = text_after(move->name, "refs/tags/");

	for (char *dot = prefix; (dot = strchr(dot, '.'));)
		*dot = '-';
	AUTO_FREE char *plain = xasprintf("refs/%s/cgfence-%s/%s", tag ? "tags" : "heads", prefix,
					  tag ?: text_after(move->name, "refs/heads/") ?: detached);
	const char *taken = refs_get(real, plain);
	const bool fits = taken ? contains(planner, move->to, taken) &&
					  !is_checked_out_elsewhere(planner->extraction, plain) &&
					  !text_equal(refs_branch(real), plain)
				: !name_clashes(real, plain);
	move->kind = MOVE_ASIDE;
	free(move->target);
	move->target = fits || text_equal(taken, move->to)
			       ? TAKE(plain)
			       : xasprintf("%s-" SHORT_ID, plain, move->to);
	free(move->from);
	taken = refs_get(real, move->target);
	move->from = taken ? xstrdup(taken) : NULL;
}

/* A worktree is often detached only to look at a commit that a branch has anyway. */
static bool is_on_a_branch(const struct planner *planner, const char *id)
{
	const struct extraction *extraction = planner->extraction;
	AUTO_BUFFER struct buffer revisions = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };
	const char *name;
	json_t *value;

	buffer_printf(&revisions, "%s\n", id);
	extraction_exclude(extraction->real, &revisions);
	json_object_foreach(extraction->copied, name, value)
		if (text_after(name, "refs/heads/") || text_after(name, "refs/tags/"))
			buffer_printf(&revisions, "^%s\n", json_string_value(value));
	return git_run(&planner->git, WORDS("rev-list", "-n1", "--ignore-missing", "--stdin"),
		       &revisions, &output, planner->error) == 0 &&
	       !output.length;
}

static int plan_move(const struct planner *planner, const char *name, const char *id)
{
	struct extraction *extraction = planner->extraction;
	const char *real = text_equal(name, "HEAD") ? refs_head(extraction->real)
						    : refs_get(extraction->real, name);
	AUTO_FREE char *type = NULL;
	int result = git_ask(&planner->git, WORDS("cat-file", "-t", id), &type, planner->error);

	if (result == 0 && !text_equal(type, "commit") && !text_after(name, "refs/tags/"))
		return fail(planner->error, -EBADMSG, "%s is not a commit", name);
	if (result == 0 && is_worktree_head(name) && is_on_a_branch(planner, id))
		return 0;
	/* An earlier `apply` merged it, or the user has gone on from it. */
	if (result < 0 || (real && !text_equal(real, refs_get(extraction->start, name)) &&
			   contains(planner, real, id)))
		return result;
	struct move *move = ARRAY_ADD(&extraction->moves);
	*move = (struct move){ .name = xstrdup(name),
			       .target = xstrdup(name),
			       .from = real ? xstrdup(real) : NULL,
			       .to = xstrdup(id) };
	result = choose(planner, move);
	if (result == 0 && move->reason)
		set_aside(planner, move);
	if (result == 0 && text_equal(move->from, move->to)) {
		move_done(move);
		extraction->moves.count--;
	}
	return result;
}

/* The files come from the copy's branch, so the real checkout follows it unless it has moved on. */
static void plan_switch(const struct planner *planner)
{
	struct extraction *extraction = planner->extraction;
	AUTO_FREE char *obstacle = NULL;
	const char *branch = refs_branch(extraction->copied), *here = refs_branch(extraction->real);
	const char *commit = refs_head(extraction->real), *wanted = refs_head(extraction->copied);
	const char *lands_at = branch ? refs_get(extraction->real, branch) : NULL;

	if (!branch || !wanted || text_equal(branch, here) ||
	    !text_equal(here, refs_branch(extraction->start)) ||
	    is_checked_out_elsewhere(extraction, branch) || is_mid_operation(extraction))
		return;
	FOR_EACH(move, &extraction->moves)
		if (text_equal(move->target, branch))
			lands_at = move->to;
	if (text_equal(lands_at, wanted) &&
	    (text_equal(commit, refs_head(extraction->start)) ||
	     (here && text_equal(commit, refs_get(extraction->copied, here)))) &&
	    find_off_limits(planner, commit, wanted, true, &obstacle) == 0 && !obstacle)
		extraction->switch_to = branch;
}

int plan_moves(const struct review *review, struct extraction *extraction, struct error *error)
{
	const struct planner planner = {
		review, extraction, { .git_dir = extraction->checked }, error
	};
	const char *name;
	json_t *value;
	int result = 0;

	json_object_foreach(extraction->copied, name, value)
		if (result == 0 && extraction_wants(extraction, name))
			result = plan_move(&planner, name, json_string_value(value));
	if (result == 0)
		plan_switch(&planner);
	return result;
}
