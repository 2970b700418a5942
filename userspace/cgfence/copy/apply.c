#include "cgfence/copy/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cgfence/copy/copier.h"
#include "cgfence/run/scratch.h"

/* Up to this many files are synced one by one, which is quicker than a busy filesystem. */
#define FEW_FILES 100

struct job {
	struct review *review;
	char *staging_name;
	int staging;
	struct transfer transfer;
	bool syncs_each;
};

static void job_done(struct job *job)
{
	free(job->staging_name);
	close_fd(&job->staging);
}

void apply_clear_staging(const struct copy *copy)
{
	AUTO_FREE char *path = xasprintf("%s/" STAGING_PREFIX "%s", copy->original, copy->name);

	if (unlink(path) < 0 && errno == EISDIR)
		scratch_remove(path);
}

static bool is_staged(const struct change *change)
{
	return change_is_pending(change) && change->after.mode && !S_ISDIR(change->after.mode);
}

static int write_node(struct job *job, int root, const char *path, const struct node *node, int dir,
		      const char *name)
{
	AUTO_CONTENT struct content content = CONTENT_INIT;

	if (node->link)
		return symlinkat(node->link, dir, name) < 0 ? -errno : 0;
	const int result = content_open(root, path, &content);
	AUTO_CLOSE int fd = result ?: content_copy_to(&job->transfer, &content, dir, name);
	if (fd < 0)
		return fd;
	const bool syncs = job->syncs_each || dir != job->staging;
	return fchmod(fd, node->mode & ACCESSPERMS) < 0 || (syncs && fsync(fd) < 0) ? -errno : 0;
}

static int sync_all(const struct job *job)
{
	return job->syncs_each || syncfs(job->review->real) == 0
		       ? 0
		       : review_fail(job->review, -errno, "write to", job->review->copy->original);
}

/* Some filesystems cannot sync a folder. */
static int sync_folder(int parent)
{
	AUTO_CLOSE int fd = tree_open(parent, "", O_RDONLY | O_DIRECTORY);

	return fd >= 0 && fsync(fd) < 0 && errno != EINVAL ? -errno : 0;
}

static int stage(struct job *job)
{
	struct review *review = job->review;

	FOR_EACH(change, &review->changes) {
		if (!is_staged(change))
			continue;
		if (job->staging < 0)
			job->staging = mkdirat(review->real, job->staging_name, 0700) < 0
					       ? -errno
					       : tree_open(review->real, job->staging_name,
							   O_RDONLY | O_DIRECTORY);
		if (job->staging < 0)
			return review_fail(review, job->staging, "write to",
					   review->copy->original);
		AUTO_FREE char *name = xasprintf("%zu", change->entry);
		const int result = write_node(job, review->tree, change->path, &change->after,
					      job->staging, name);
		if (tree_is_missing(result))
			return fail(review->error, -EAGAIN, "the sandbox is still changing %s",
				    change->path);
		if (result < 0)
			return review_fail(review, result, "write", change->path);
	}
	FOR_EACH(extraction, &review->extractions) {
		const int result = import_objects(review, extraction);

		if (result < 0)
			return result;
	}
	return sync_all(job);
}

/* Not every filesystem can refuse to replace. The name has just been seen to be free. */
static int move_in(int from, const char *old_name, int to, const char *name, bool replaces)
{
	int result = renameat2(from, old_name, to, name, replaces ? 0 : RENAME_NOREPLACE);

	if (result < 0 && errno == EINVAL)
		result = renameat(from, old_name, to, name);
	return result < 0 ? -errno : 0;
}

/* A folder on another mount or subvolume gets a file staged in it first. */
static int place_file(struct job *job, const struct change *change, int parent, const char *name)
{
	AUTO_FREE char *staged = xasprintf("%zu", change->entry);
	int result = move_in(job->staging, staged, parent, name, change->real.mode);

	if (result != -EXDEV)
		return result;
	unlinkat(parent, job->staging_name, 0);
	result = write_node(job, job->staging, staged, &change->after, parent, job->staging_name)
			 ?: move_in(parent, job->staging_name, parent, name, change->real.mode);
	if (result < 0)
		unlinkat(parent, job->staging_name, 0);
	return result ?: sync_folder(parent);
}

static int set_folder_mode(int parent, const char *name, mode_t mode)
{
	AUTO_CLOSE int fd = tree_open(parent, name, O_RDONLY | O_DIRECTORY);
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		return -errno;
	mode = (status.st_mode & ALLPERMS & ~ACCESSPERMS) | (mode & ACCESSPERMS);
	return (status.st_mode & ALLPERMS) != mode && fchmod(fd, mode) < 0 ? -errno : 0;
}

/* The user may have saved the file since it was compared. Another link's removal is no change. */
static int check_still(const struct job *job, const struct change *change, int parent,
		       const char *name)
{
	AUTO_NODE struct node now = { 0 };
	const int result = node_read(parent, name, &now);

	if (result < 0 || (S_ISDIR(now.mode) && S_ISDIR(change->real.mode)))
		return result;
	if (!nodes_alike(&now, &change->real))
		return -ESTALE;
	if (!S_ISREG(now.mode) || stamp_equal(now.stamp, change->real.stamp))
		return 0;
	return matches_baseline(job->review, &job->review->baseline.entries.items[change->entry],
				job->review->real) > 0
		       ? 0
		       : -ESTALE;
}

static bool needs_opening(const struct change *change)
{
	return S_ISDIR(change->real.mode) && !(change->real.mode & S_IWUSR);
}

static int open_folder(UNUSED struct job *job, struct change *change, int parent, const char *name)
{
	return set_folder_mode(parent, name, change->real.mode | S_IRWXU);
}

static bool needs_removing(const struct change *change)
{
	return change->real.mode &&
	       (!change->after.mode || S_ISDIR(change->real.mode) != S_ISDIR(change->after.mode));
}

/* A folder stays if it holds what the copy never had. */
static int remove_old(struct job *job, struct change *change, int parent, const char *name)
{
	const int result = check_still(job, change, parent, name);

	if (result < 0)
		return result;
	if (unlinkat(parent, name, S_ISDIR(change->real.mode) ? AT_REMOVEDIR : 0) < 0 &&
	    (change->after.mode || (errno != ENOTEMPTY && errno != EEXIST && errno != EBUSY)))
		return -errno;
	node_done(&change->real);
	return 0;
}

static bool needs_placing(const struct change *change)
{
	return change->after.mode && !S_ISDIR(change->real.mode);
}

static int place_new(struct job *job, struct change *change, int parent, const char *name)
{
	int result = check_still(job, change, parent, name);

	if (result == 0 && S_ISDIR(change->after.mode)) {
		const mode_t mask = umask(0);

		result = mkdirat(parent, name, (change->after.mode & ACCESSPERMS) | S_IRWXU) < 0
				 ? -errno
				 : 0;
		umask(mask);
	} else if (result == 0) {
		result = place_file(job, change, parent, name);
	}
	return result ?: node_read(parent, name, &change->real);
}

static bool needs_closing(const struct change *change)
{
	return S_ISDIR(change->after.mode);
}

static int close_folder(UNUSED struct job *job, struct change *change, int parent, const char *name)
{
	return set_folder_mode(parent, name, change->after.mode)
		       ?: node_read(parent, name, &change->real);
}

static const struct pass {
	bool (*concerns)(const struct change *change);
	int (*act)(struct job *job, struct change *change, int parent, const char *name);
	bool deepest_first;
} passes[] = {
	{ needs_opening, open_folder, false },
	{ needs_removing, remove_old, true },
	{ needs_placing, place_new, false },
	{ needs_closing, close_folder, true },
};

static int run_pass(struct job *job, const struct pass *pass)
{
	struct review *review = job->review;
	const size_t count = review->changes.count;

	for (size_t i = 0; i < count; i++) {
		struct change *change =
			&review->changes.items[pass->deepest_first ? count - 1 - i : i];
		const char *name;

		if (!change_is_pending(change) || !pass->concerns(change))
			continue;
		AUTO_CLOSE int parent = tree_open_parent(review->real, change->path, &name);
		int result = parent < 0 ? parent : pass->act(job, change, parent, name);
		if (result == 0 && job->syncs_each)
			result = sync_folder(parent);
		if (result == -ESTALE)
			return fail(review->error, result, "%s has just changed in the real folder",
				    change->path);
		if (result < 0)
			return review_fail(review, result, "change", change->path);
	}
	return 0;
}

/* From now on the file counts as copied afresh, unless the user has already changed it again. */
static int rebase_change(struct job *job, struct change *change)
{
	struct review *review = job->review;
	struct baseline_entry *entry = &review->baseline.entries.items[change->entry];
	AUTO_CONTENT struct content content = CONTENT_INIT;
	struct stat status;

	if (S_ISREG(change->after.mode)) {
		content.fd = tree_open_file(review->real, change->path, &status);
		if (content.fd < 0 ||
		    !stamp_equal(node_from_status(&status).stamp, change->real.stamp))
			return 0;
		content.size = change->real.size;
		const int result =
			baseline_keep(&review->baseline, &job->transfer, &content, &entry->kept_at);
		if (result < 0)
			return result;
	}
	const struct node *source = S_ISREG(change->after.mode) ? &change->real : &change->after;
	node_done(&entry->node);
	entry->node = *source;
	entry->node.link = source->link ? xstrdup(source->link) : NULL;
	entry->in_copy = review->running ? (struct stamp){ 0 } : change->after.stamp;
	return 0;
}

static int rebase(struct job *job)
{
	struct review *review = job->review;
	int result = 0;

	FOR_EACH(change, &review->changes)
		if (result == 0 && change->selected && !change->withheld)
			result = rebase_change(job, change);
	result = result ?: baseline_save(&review->baseline, review->copy->fd, true);
	return result < 0 ? review_fail(review, result, "write to", review->copy->folder) : 0;
}

static bool holds_more(const struct review *review)
{
	FOR_EACH(change, &review->changes)
		if (change->withheld)
			return true;
	FOR_EACH(extraction, &review->extractions)
		if (extraction->has_stash)
			return true;
	return review->partial || review->running;
}

int apply_review(struct review *review, struct copy *copy, struct outcome *ret)
{
	AUTO(job_done)
	struct job job = { .review = review,
			   .staging_name = xasprintf(STAGING_PREFIX "%s", copy->name),
			   .staging = -1,
			   .syncs_each = review->changes.count <= FEW_FILES };

	apply_clear_staging(copy);
	int result = stage(&job);
	*ret = (struct outcome){ .began = result == 0, .copy_kept = true };
	for (size_t i = 0; i < COUNT_OF(passes); i++)
		result = result ?: run_pass(&job, &passes[i]);
	apply_clear_staging(copy);
	FOR_EACH(extraction, &review->extractions)
		result = result ?: import_refs(review, extraction);
	result = result ?: sync_all(&job);
	if (result < 0 || holds_more(review))
		return result ?: rebase(&job);
	ret->copy_kept = false;
	return copy_remove(copy, review->error);
}
