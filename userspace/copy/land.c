/* Puts verified commits into the real repository. Nothing is checked out, so no filter runs. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "copy/apply.h"
#include "copy/git.h"
#include "copy/refs.h"
#include "util/text.h"

static const char *landed(const struct harvest *harvest, const char *name)
{
	FOR_EACH(move, &harvest->moves)
		if (text_equal(move->target, name))
			return move->to;
	return refs_get(harvest->real, name);
}

static const char *next_head(const struct harvest *harvest)
{
	return landed(harvest, harvest->switch_to ?: refs_branch(harvest->real) ?: "HEAD");
}

static int check_unlocked(const struct review *review, const struct harvest *harvest)
{
	AUTO_FREE char *lock = path_join(harvest->repository->git_dir, "index.lock");

	if (text_equal(next_head(harvest), refs_head(harvest->real)) || access(lock, F_OK) < 0)
		return 0;
	return fail(review->error, -EBUSY,
		    "git is at work in the real folder. If it is not, remove %s", lock);
}

int land_objects(const struct review *review, const struct harvest *harvest)
{
	AUTO_FREE char *objects =
		xasprintf("GIT_OBJECT_DIRECTORY=%s/objects", harvest->repository->common);
	AUTO_FREE char *path = xasprintf("%s/out.pack", harvest->checked ?: "");
	const struct git source = { .git_dir = harvest->checked };
	const struct git sink = { .git_dir = harvest->checked,
				  .variables = WORDS(objects),
				  .outlives_with = review->copy->fd };
	AUTO_BUFFER struct buffer revisions = { 0 };
	struct git_process process;
	struct error *error = review->error;
	const int result = check_unlocked(review, harvest);

	if (result < 0 || !harvest->moves.count)
		return result;
	FOR_EACH(move, &harvest->moves)
		buffer_printf(&revisions, "%s\n", move->to);
	harvest_exclude(harvest->real, &revisions);
	AUTO_CLOSE int pack = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (pack < 0)
		return fail_errno(error, "cannot make %s", path);
	return git_pack(&source, &revisions, pack, error)
		       ?: git_start(&sink, WORDS("index-pack", "--stdin"), pack, -1, &process, error)
		       ?: git_finish(&process, error);
}

/* Only the entries that the commits change, so that what the user has staged stays staged. */
static int update_index(const struct review *review, const struct harvest *harvest)
{
	const char *from = refs_head(harvest->real), *to = next_head(harvest);
	const struct git scratch = { .git_dir = harvest->checked };
	const struct git real = { .git_dir = harvest->repository->git_dir,
				  .common_dir = harvest->checked,
				  .work_tree = harvest->repository->top,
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
static int check_landed(const struct review *review, const struct harvest *harvest)
{
	AUTO_CLOSE int scratch = tree_open_root(harvest->checked);
	json_auto_t *strayed = json_object();

	refs_read(scratch, scratch, strayed);
	FOR_EACH(move, &harvest->moves)
		if (text_after(move->target, "refs/") && refs_get(strayed, move->target))
			return fail(review->error, -EIO,
				    "this version of git did not update %s in the real repository; "
				    "the copy is kept, so fetch from it",
				    move->target);
	return 0;
}

int land_refs(const struct review *review, const struct harvest *harvest)
{
	const struct git real = { .git_dir = harvest->repository->git_dir,
				  .common_dir = harvest->checked,
				  .outlives_with = review->copy->fd };
	AUTO_FREE char *message = xasprintf("cgfence apply %s", review->copy->name);
	AUTO_BUFFER struct buffer updates = { 0 };

	if (!harvest->moves.count && !harvest->switch_to)
		return 0;
	FOR_EACH(move, &harvest->moves)
		buffer_printf(&updates, "%s %s %s%s%s\n", move->from ? "update" : "create",
			      move->target, move->to, move->from ? " " : "", move->from ?: "");
	int result = update_index(review, harvest);
	result = result
			 ?: git_run(&real,
				    WORDS("update-ref", "--no-deref", "-m", message, "--stdin"),
				    &updates, NULL, review->error);
	result = result ?: check_landed(review, harvest);
	if (result < 0 || !harvest->switch_to)
		return result;
	return git_run(&real, WORDS("symbolic-ref", "-m", message, "HEAD", harvest->switch_to),
		       NULL, NULL, review->error);
}
