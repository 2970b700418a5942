#include "cgfence/broker/objects.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/git_id.h"
#include "base/text.h"

#define LARGEST_OBJECT (64 << 20)
#define HEADER_BYTES 128

int objects_open(const char *common, const char *scratch, struct objects *ret, struct error *error)
{
	const struct repository real = { .common = (char *)common };
	int to_git[2], from_git[2];

	*ret = (struct objects){ .scratch = xstrdup(scratch) };
	folder_remove(scratch);
	int result = git_make_scratch(scratch, &real, error);
	if (result < 0)
		return result;
	if (pipe2(to_git, O_CLOEXEC) < 0)
		return fail_errno(error, "cannot make a pipe");
	AUTO_CLOSE int input = to_git[0];
	ret->questions = fdopen(to_git[1], "w");
	if (pipe2(from_git, O_CLOEXEC) < 0)
		return fail_errno(error, "cannot make a pipe");
	AUTO_CLOSE int output = from_git[1];
	ret->answers = fdopen(from_git[0], "r");
	if (!ret->questions || !ret->answers)
		abort();
	return git_start(&(struct git){ .git_dir = scratch }, WORDS("cat-file", "--batch"), input,
			 output, &ret->process, error);
}

static void stop(struct objects *objects)
{
	struct error unused;

	if (objects->process.pid > 0) {
		kill(objects->process.pid, SIGKILL);
		git_finish(&objects->process, &unused);
	}
	objects->process.pid = 0;
}

/* The line "ID TYPE SIZE". Returns false for "ID missing". */
static bool parse_header(char *line, char ret_type[static OBJECT_TYPE_BYTES], size_t *ret_size)
{
	strsep(&line, " ");
	const char *type = strsep(&line, " ");

	if (!line || strlen(type) >= OBJECT_TYPE_BYTES)
		return false;
	stpcpy(ret_type, type);
	*ret_size = strtoull(line, NULL, 10);
	return true;
}

bool objects_read(struct objects *objects, const char *id, char ret_type[static OBJECT_TYPE_BYTES],
		  struct buffer *ret)
{
	char header[HEADER_BYTES], real_id[GIT_ID_BYTES];
	size_t size;

	if (objects->process.pid <= 0 || fprintf(objects->questions, "%s\n", id) < 0 ||
	    fflush(objects->questions) != 0 || !fgets(header, sizeof(header), objects->answers) ||
	    !parse_header(header, ret_type, &size))
		return false;
	AUTO_FREE char *bytes = size <= LARGEST_OBJECT ? xcalloc(size + 1, 1) : NULL;
	if (!bytes || fread(bytes, 1, size + 1, objects->answers) != size + 1) {
		stop(objects);
		return false;
	}
	git_object_id(ret_type, bytes, size, strlen(id) == GIT_ID_BYTES - 1, real_id);
	buffer_add(ret, bytes, size);
	return text_equal(real_id, id);
}

void objects_done(struct objects *objects)
{
	stop(objects);
	if (objects->questions)
		fclose(objects->questions);
	if (objects->answers)
		fclose(objects->answers);
	if (objects->scratch)
		folder_remove(objects->scratch);
	free(objects->scratch);
	*objects = (struct objects){ 0 };
}
