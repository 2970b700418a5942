/*
 * Takes the commits out of a copy. Git never sees the copy's .git: the files of objects are copied
 * to a scratch repository, packed there, and unpacked into a second one, which hashes and checks
 * each.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/strmap.h"
#include "base/text.h"
#include "cgfence/copy/copier.h"
#include "cgfence/copy/git.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/review.h"
#include "cgfence/copy/worktrees.h"
#include "cgfence/limits.h"

#define HEX "0123456789abcdef"
#define TEXT_OF(number) #number
#define NUMBER(macro) TEXT_OF(macro)
#define LONGEST_SUBJECT 200

static bool answers_for(const struct extraction *extraction, const char *name)
{
	const json_t *claim = json_object_get(extraction->claims, name);

	return claim ? json_integer_value(claim) == extraction->number
		     : extraction->repository == extraction->primary;
}

bool extraction_wants(const struct extraction *extraction, const char *name)
{
	const char *id = refs_get(extraction->copied, name);
	const bool is_shared = text_after(name, "refs/heads/") || text_after(name, "refs/tags/") ||
			       is_worktree_head(name);
	const bool is_carried =
		is_shared ? answers_for(extraction, name)
			  : text_equal(name, "HEAD") && !refs_branch(extraction->copied);

	return is_carried && !text_equal(id, refs_get(extraction->start, name)) &&
	       !text_equal(id, refs_get(extraction->real, name));
}

void extraction_exclude(const json_t *refs, struct buffer *into)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)refs, name, value)
		if (!text_after(json_string_value(value), "refs/"))
			buffer_printf(into, "^%s\n", json_string_value(value));
}

static bool is_object_file(const char *folder, const char *name)
{
	const char *ending = strrchr(name, '.');

	if (text_equal(folder, "pack"))
		return text_equal(ending, ".pack") || text_equal(ending, ".idx");
	return !name[strspn(name, HEX)];
}

static int take_folder(int from, int real, int to, const char *name)
{
	AUTO_DIR DIR *folder = tree_list(from, name);
	struct transfer transfer = { 0 };

	if (!folder)
		return tree_is_missing(-errno) ? 0 : -errno;
	if (mkdirat(to, name, 0700) < 0 && errno != EEXIST)
		return -errno;
	for (const struct dirent *entry; (entry = tree_next(folder));) {
		AUTO_FREE char *path = path_join(name, entry->d_name);
		AUTO_CONTENT struct content object = CONTENT_INIT;

		if (!is_object_file(name, entry->d_name) || faccessat(real, path, F_OK, 0) == 0)
			continue;
		const int result = content_open(dirfd(folder), entry->d_name, &object);
		AUTO_CLOSE int fd = result ?: content_copy_to(&transfer, &object, to, path);
		if (fd < 0 && !tree_is_missing(fd))
			return fd;
	}
	return -errno;
}

/* Packs come last, as that is where a running `git gc` moves loose objects. */
static int take_objects(int copied, const struct repository *repository, const char *raw,
			struct error *error)
{
	AUTO_FREE char *real_path = path_join(repository->common, "objects");
	AUTO_FREE char *raw_path = path_join(raw, "objects");
	AUTO_CLOSE int real = open(real_path, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int to = open(raw_path, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int from = tree_open(copied, "objects", O_PATH | O_DIRECTORY);
	int result = from < 0 ? from : 0;

	for (unsigned int first = 0; result == 0 && first <= UINT8_MAX; first++)
		result = take_folder(from, real, to,
				     (char[]){ HEX[first >> 4], HEX[first & 15], '\0' });
	result = result ?: take_folder(from, real, to, "pack");
	return result < 0 ? fail(error, result, "cannot read its objects: %s", strerror(-result))
			  : 0;
}

static int verify(const char *raw, const char *checked, const struct buffer *revisions,
		  struct error *error)
{
	const struct git source = { .git_dir = raw }, sink = { .git_dir = checked };
	AUTO_FREE char *path = path_join(raw, "new.pack");
	AUTO_CLOSE int pack = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct git_process process;

	if (pack < 0)
		return fail_errno(error, "cannot make %s", path);
	return git_pack(&source, revisions, pack, error) ?: git_start(&sink, WORDS("index-pack", "--stdin", "--strict"), pack, -1, &process, error)
		       ?: git_finish(&process, error)
		       ?: git_run(&sink, WORDS("rev-list", "--objects", "--quiet", "--stdin"), revisions, NULL, error);
}

/* One worktree's branch may have been merged into another's. */
static void find_listed(const struct review *review, const struct extraction *extraction,
			struct strmap *into)
{
	FOR_EACH(other, &review->extractions)
		if (other->primary == extraction->primary)
			FOR_EACH(commit, &other->commits)
				*strmap_slot(into, commit->id) = commit;
}

static int list_commits(const struct review *review, struct extraction *extraction,
			struct buffer *revisions, struct error *error)
{
	const struct git git = { .git_dir = extraction->checked };
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_STRMAP struct strmap listed = { 0 };
	size_t at = 0;

	find_listed(review, extraction, &listed);
	extraction_exclude(extraction->start, revisions);
	const int result = git_run(
		&git,
		WORDS("log", "-z", "--reverse", "--topo-order", "--format=%H%x00%an%x00%s", "-n",
		      NUMBER(LIMIT_COPY_LISTED_COMMITS), "--ignore-missing", "--stdin"),
		revisions, &output, error);
	for (const char *id; (id = git_field(&output, &at));) {
		const char *author = git_field(&output, &at) ?: "";
		const char *subject = git_field(&output, &at) ?: "";

		if (!strmap_get(&listed, id))
			*ARRAY_ADD(&extraction->commits) =
				(struct commit){ xstrdup(id), xstrndup(author, LONGEST_SUBJECT),
						 xstrndup(subject, LONGEST_SUBJECT) };
	}
	return result;
}

static int read_real_refs(const struct review *review, struct extraction *extraction,
			  struct error *error)
{
	const struct repository *repository = extraction->repository;
	AUTO_CLOSE int git_dir = tree_open_root(repository->git_dir);
	AUTO_CLOSE int common = tree_open_root(repository->common);
	const int result = git_dir < 0  ? git_dir
			   : common < 0 ? common
					: refs_read_direct(git_dir, common, extraction->real);

	if (result < 0)
		return fail(error, result, "cannot read the refs of %s: %s", repository->git_dir,
			    strerror(-result));
	worktrees_add_detached(common, NULL, NULL, extraction->real);
	if (!repository->writable ||
	    path_filter_restricts(&review->filter, repository->git_dir, S_IFDIR))
		return fail(error, -EACCES, "the policy does not let %s be changed",
			    repository->git_dir);
	return 0;
}

static size_t list_wanted(const struct extraction *extraction, struct buffer *into)
{
	const char *name;
	json_t *value;
	size_t count = 0;

	json_object_foreach(extraction->copied, name, value)
		if (extraction_wants(extraction, name)) {
			buffer_printf(into, "%s\n", json_string_value(value));
			count++;
		}
	return count;
}

static int bring_in(const struct review *review, struct extraction *extraction, int copied,
		    struct error *error)
{
	const struct repository *repository = extraction->repository;
	const ptrdiff_t number = extraction->number;
	AUTO_FREE char *raw = xasprintf("%s/raw-%td", review->work, number);
	AUTO_BUFFER struct buffer revisions = { 0 };
	const size_t wanted = list_wanted(extraction, &revisions);

	if (wanted > LIMIT_COPY_MOVED_REFS)
		return fail(error, -E2BIG, "more than %d branches and tags have moved",
			    LIMIT_COPY_MOVED_REFS);
	extraction->checked = xasprintf("%s/checked-%td", review->work, number);
	const int result = git_make_scratch(extraction->checked, repository, error);
	if (result < 0 || !wanted)
		return result;
	extraction_exclude(extraction->real, &revisions);
	return git_make_scratch(raw, repository, error) ?: take_objects(copied, repository, raw, error)
		       ?: verify(raw, extraction->checked, &revisions, error)
		       ?: list_commits(review, extraction, &revisions, error);
}

static int read_copied_refs(const struct copy *copy, struct extraction *extraction, int common)
{
	AUTO_FREE char *path = path_join(copy->copy_mapping.to, extraction->repository->copied);
	AUTO_FREE char *noted = checkout_refs_file(copy, extraction->repository);
	AUTO_CLOSE int git_dir = tree_open_root(path);
	const int result = git_dir < 0 ? git_dir : refs_read_direct(git_dir, common, extraction->copied) ?: refs_load(noted, extraction->start);

	if (result < 0 || extraction->repository != extraction->primary)
		return result;
	worktrees_add_detached(common, copy, extraction->primary, extraction->copied);
	const char *stash = refs_get(extraction->copied, "refs/stash");
	extraction->has_stash =
		stash && !text_equal(stash, refs_get(extraction->start, "refs/stash"));
	return 0;
}

/* Now, so that without a fitting git `apply` stops before it has changed anything. */
static int prepare_stand_in(const struct review *review, struct extraction *extraction,
			    struct error *error)
{
	if (!extraction->moves.count && !extraction->switch_to)
		return 0;
	extraction->stand_in = xasprintf("%s/stand-in-%td", review->work, extraction->number);
	return git_make_stand_in(extraction->stand_in, extraction->repository, error);
}

static int gather(const struct review *review, struct extraction *extraction, struct error *error)
{
	const struct copy *copy = review->copy;
	const struct repository *repository = extraction->repository;
	AUTO_FREE char *path = path_join(copy->copy_mapping.to, extraction->primary->copied);
	AUTO_CLOSE int copied = tree_open_root(path);
	AUTO_BUFFER struct buffer wanted = { 0 };

	if (copied == -ENOENT ||
	    (repository == extraction->primary ? worktree_is_removed(copy, repository)
					       : !worktree_is_on_both_sides(copy, repository)))
		return 0;
	const int result = copied < 0 ? copied : read_copied_refs(copy, extraction, copied);
	if (result < 0)
		return fail(error, result,
			    "its refs cannot be read, or could not when it was copied (%s)",
			    strerror(-result));
	if (!list_wanted(extraction, &wanted) &&
	    text_equal(refs_branch(extraction->copied), refs_branch(extraction->start)))
		return 0;
	return read_real_refs(review, extraction, error) ?: bring_in(review, extraction, copied, error)
		       ?: plan_moves(review, extraction, error) ?: prepare_stand_in(review, extraction, error);
}

void move_done(struct move *move)
{
	free(move->name);
	free(move->target);
	free(move->from);
	free(move->to);
	free(move->reason);
}

static void forget_moves(struct extraction *extraction)
{
	FOR_EACH(move, &extraction->moves)
		move_done(move);
	extraction->moves.count = 0;
	extraction->switch_to = NULL;
}

void extract_commits(struct review *review)
{
	const struct copy *copy = review->copy;

	FOR_EACH(repository, &copy->repositories) {
		const struct repository *primary = copy_primary_of(copy, repository);
		struct extraction *extraction = ARRAY_ADD(&review->extractions);
		const struct extraction *first =
			&review->extractions.items[primary - copy->repositories.items];
		struct error error;

		*extraction = (struct extraction){ .repository = repository,
						   .primary = primary,
						   .number = repository - copy->repositories.items,
						   .start = json_object(),
						   .copied = json_object(),
						   .real = json_object() };
		extraction->claims =
			json_incref(first->claims) ?: worktrees_claim_branches(copy, primary);
		if (gather(review, extraction, &error) == 0)
			continue;
		forget_moves(extraction);
		extraction->trouble = xstrdup(error.text);
	}
}

void extraction_done(struct extraction *extraction)
{
	json_decref(extraction->start);
	json_decref(extraction->copied);
	json_decref(extraction->real);
	json_decref(extraction->claims);
	free(extraction->stand_in);
	free(extraction->checked);
	FOR_EACH(commit, &extraction->commits) {
		free(commit->id);
		free(commit->author);
		free(commit->subject);
	}
	free(extraction->commits.items);
	forget_moves(extraction);
	free(extraction->moves.items);
	free(extraction->trouble);
}
