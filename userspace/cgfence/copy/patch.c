#include "cgfence/copy/patch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/git.h"
#include "cgfence/limits.h"

#define BEFORE "refs/before"
#define AFTER "refs/after"

static bool is_in_patch(const struct node *node)
{
	return S_ISREG(node->mode) || S_ISLNK(node->mode);
}

/* From the checkout's top to the workspace. */
static const char *prefix_of(const struct review *review)
{
	const char *inner = path_beneath(review->copy->original, review->copy->copy_mapping.from);

	return inner + (*inner == '/');
}

static size_t find_what_fits(struct review *review)
{
	size_t count = 0;

	FOR_EACH(change, &review->changes) {
		const struct node *before = change_before(review, change);
		AUTO_CONTENT struct content old = CONTENT_INIT;

		if (!change_is_pending(change) ||
		    !(is_in_patch(before) || is_in_patch(&change->after)))
			continue;
		if (before->size > LIMIT_PATCH_FILE_BYTES ||
		    change->after.size > LIMIT_PATCH_FILE_BYTES)
			change->not_shown = "it is too large for a patch";
		else if (S_ISREG(before->mode) && change_open_before(review, change, &old) < 0)
			change->not_shown = "it is large, and its old content is gone";
		else
			count++;
	}
	return count;
}

static void send_file(FILE *stream, const char *path, mode_t mode, const struct buffer *bytes)
{
	fprintf(stream, "M %s inline \"",
		S_ISLNK(mode)    ? "120000"
		: mode & S_IXUSR ? "100755"
				 : "100644");
	for (const char *at = path; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\')
			fprintf(stream, "\\%03o", (unsigned char)*at);
		else
			putc(*at, stream);
	fprintf(stream, "\"\ndata %zu\n", bytes->length);
	fwrite(buffer_text(bytes), 1, bytes->length, stream);
	putc('\n', stream);
}

static int send_change(const struct review *review, const struct change *change, bool is_after,
		       FILE *stream)
{
	const struct node *node = is_after ? &change->after : change_before(review, change);
	AUTO_FREE char *path = path_join(prefix_of(review), change->path);
	AUTO_CONTENT struct content content = CONTENT_INIT;
	AUTO_BUFFER struct buffer bytes = { 0 };
	int result = 0;

	if (!is_in_patch(node))
		return 0;
	if (node->link) {
		buffer_add_text(&bytes, node->link);
	} else {
		result = is_after ? content_open(review->tree, change->path, &content)
				  : change_open_before(review, change, &content);
		/* The sandbox may have removed it since the scan, or be making it ever larger. */
		if (is_after && tree_is_missing(result))
			return 0;
		content.size = content.size > LIMIT_PATCH_FILE_BYTES ? node->size : content.size;
		result = result ?: content_read(&content, &bytes);
	}
	if (result < 0)
		return review_fail(review, result, "read", change->path);
	send_file(stream, path, node->mode, &bytes);
	return 0;
}

static int send_side(const struct review *review, bool is_after, FILE *stream)
{
	int result = 0;

	fprintf(stream, "commit %s\ncommitter cgfence <> 0 +0000\ndata 0\n",
		is_after ? AFTER : BEFORE);
	FOR_EACH(change, &review->changes)
		if (result == 0 && !ferror(stream) && change_is_pending(change) &&
		    !change->not_shown)
			result = send_change(review, change, is_after, stream);
	return result;
}

static int import(const struct review *review, const struct git *git)
{
	struct git_process process;
	struct error failure;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(review->error, "cannot make a pipe");
	AUTO_CLOSE int reading = ends[0], writing = ends[1];
	int result = git_start(git, WORDS("fast-import", "--quiet", "--done", "--depth=0"), reading,
			       -1, &process, review->error);
	if (result < 0)
		return result;
	close_fd(&reading);
	FILE *stream = fdopen(TAKE_FD(writing), "w");
	if (!stream)
		abort();
	result = send_side(review, false, stream) ?: send_side(review, true, stream);
	fputs("done\n", stream);
	fclose(stream);
	const int ending = git_finish(&process, &failure);
	return result < 0 || ending == 0 ? result : fail(review->error, ending, "%s", failure.text);
}

/* `ret` stays NULL if there is nothing to compare. */
static int prepare(struct review *review, const char *name, char **ret)
{
	if (!find_what_fits(review))
		return 0;
	*ret = path_join(review->work, name);
	return git_make_scratch(*ret, NULL, review->error)
		       ?: import(review, &(struct git){ .git_dir = *ret });
}

int patch_measure(struct review *review)
{
	AUTO_FREE char *scratch = NULL;
	AUTO_BUFFER struct buffer output = { 0 };
	const size_t prefix = strlen(prefix_of(review));
	size_t at = 0;
	int result = prepare(review, "counts", &scratch);

	if (result < 0 || !scratch)
		return result;
	result = git_run(&(struct git){ .git_dir = scratch },
			 WORDS("diff-tree", "-r", "-z", "--numstat", BEFORE, AFTER), NULL, &output,
			 review->error);
	for (const char *line; (line = git_field(&output, &at));) {
		const char *removed = strchrnul(line, '\t') + 1,
			   *path = strchrnul(removed, '\t') + 1;
		struct change *change = review_find(review, path + prefix + (prefix > 0));

		if (!change)
			continue;
		change->binary = *line == '-';
		change->lines_added = strtoull(line, NULL, 10);
		change->lines_removed = strtoull(removed, NULL, 10);
	}
	return result;
}

int patch_write(struct review *review, int output)
{
	AUTO_FREE char *scratch = NULL;
	struct git_process process;
	const int result = prepare(review, "patch", &scratch);

	if (result < 0 || !scratch)
		return result;
	return git_start(&(struct git){ .git_dir = scratch },
			 WORDS("diff-tree", "-r", "--binary", BEFORE, AFTER), -1, output, &process,
			 review->error)
		       ?: git_finish(&process, review->error);
}
