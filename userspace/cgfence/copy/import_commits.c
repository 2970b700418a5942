/* Puts verified commits into the real repository. Nothing is checked out, so no filter runs. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/apply.h"
#include "cgfence/copy/git.h"
#include "cgfence/copy/refs.h"

static const char *landed(const struct extraction *extraction, const char *name)
{
	FOR_EACH(move, &extraction->moves)
		if (text_equal(move->target, name))
			return move->to;
	return refs_get(extraction->real, name);
}

static const char *next_head(const struct extraction *extraction)
{
	return landed(extraction, extraction->switch_to ?: refs_branch(extraction->real) ?: "HEAD");
}

static int check_unlocked(const struct review *review, const struct extraction *extraction)
{
	AUTO_FREE char *lock = path_join(extraction->repository->git_dir, "index.lock");

	if (text_equal(next_head(extraction), refs_head(extraction->real)) ||
	    access(lock, F_OK) < 0)
		return 0;
	return fail(review->error, -EBUSY,
		    "git is at work in the real folder. If it is not, remove %s", lock);
}

int import_objects(const struct review *review, const struct extraction *extraction)
{
	AUTO_FREE char *objects =
		xasprintf("GIT_OBJECT_DIRECTORY=%s/objects", extraction->repository->common);
	AUTO_FREE char *path = xasprintf("%s/out.pack", extraction->checked ?: "");
	const struct git source = { .git_dir = extraction->checked };
	const struct git sink = { .git_dir = extraction->checked,
				  .variables = WORDS(objects),
				  .outlives_with = review->copy->fd };
	AUTO_BUFFER struct buffer revisions = { 0 };
	struct git_process process;
	struct error *error = review->error;
	const int result = check_unlocked(review, extraction);

	if (result < 0 || !extraction->moves.count)
		return result;
	FOR_EACH(move, &extraction->moves)
		buffer_printf(&revisions, "%s\n", move->to);
	extraction_exclude(extraction->real, &revisions);
	AUTO_CLOSE int pack = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (pack < 0)
		return fail_errno(error, "cannot make %s", path);
	return git_pack(&source, &revisions, pack, error)
		       ?: git_start(&sink, WORDS("index-pack", "--stdin"), pack, -1, &process, error)
		       ?: git_finish(&process, error);
}

/* Only the entries that the commits change, so that what the user has staged stays staged. */
static int update_index(const struct review *review, const struct extraction *extraction)
{
	const char *from = refs_head(extraction->real), *to = next_head(extraction);
	const struct git scratch = { .git_dir = extraction->checked };
	const struct git real = { .git_dir = extraction->repository->git_dir,
				  .common_dir = extraction->stand_in,
				  .work_tree = extraction->repository->top,
				  .outlives_with = review->copy->fd };
	AUTO_BUFFER struct buffer changed = { 0 };
	AUTO_BUFFER struct buffer entries = { 0 };
	struct git_difference difference;

	if (text_equal(from, to))
		return 0;
	const int result = git_compare(&scratch, from, to, &changed, review->error);
	for (size_t at = 0; git_next_difference(&changed, &at, &difference);) {
		buffer_printf(&entries, "%s %s\t%s", difference.mode, difference.id,
			      difference.path);
		buffer_add_byte(&entries, '\0');
	}
	return result
		       ?: git_run(&real, WORDS("update-index", "-z", "--index-info"), &entries,
				  NULL, review->error);
}

/* Git takes its settings from GIT_COMMON_DIR, yet finds the refs without it. No manual says so. */
static int check_landed(const struct review *review, const struct extraction *extraction)
{
	AUTO_CLOSE int git_dir = tree_open_root(extraction->repository->git_dir);
	AUTO_CLOSE int common = tree_open_root(extraction->repository->common);
	json_auto_t *refs = json_object();

	refs_read_direct(git_dir, common, refs);
	FOR_EACH(move, &extraction->moves)
		if (!refs_get(refs, move->target) ||
		    text_equal(refs_get(refs, move->target), move->from))
			return fail(review->error, -EIO,
				    "this version of git did not update %s in the real repository; "
				    "the copy is kept, so fetch from it",
				    move->target);
	return 0;
}

int import_refs(const struct review *review, const struct extraction *extraction)
{
	const struct git real = { .git_dir = extraction->repository->git_dir,
				  .common_dir = extraction->stand_in,
				  .outlives_with = review->copy->fd };
	AUTO_FREE char *message = xasprintf("cgfence apply %s", review->copy->name);
	AUTO_BUFFER struct buffer updates = { 0 };

	if (!extraction->moves.count && !extraction->switch_to)
		return 0;
	FOR_EACH(move, &extraction->moves)
		buffer_printf(&updates, "%s %s %s%s%s\n", move->from ? "update" : "create",
			      move->target, move->to, move->from ? " " : "", move->from ?: "");
	int result = update_index(review, extraction);
	result = result
			 ?: git_run(&real,
				    WORDS("update-ref", "--no-deref", "-m", message, "--stdin"),
				    &updates, NULL, review->error);
	result = result ?: check_landed(review, extraction);
	if (result < 0 || !extraction->switch_to)
		return result;
	return git_run(&real, WORDS("symbolic-ref", "-m", message, "HEAD", extraction->switch_to),
		       NULL, NULL, review->error);
}
