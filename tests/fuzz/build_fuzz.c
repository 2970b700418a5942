/* A rewritten Dockerfile names no image but by its id, and nothing for the engine to fetch. */
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "engine/context.h"
#include "engine/dockerfile.h"
#include "fuzz.h"

static int find_image(UNUSED void *context, UNUSED const char *name, char **ret_id)
{
	*ret_id = xstrdup("0id");
	return 0;
}

static void check_line(const char *line)
{
	const char *source = text_after(line, "FROM ") ?: text_after(line, "COPY --from=");
	const char *added = text_after(line, "ADD ");

	require(!strchr(line, '\r') && *line != '#' && (!*line || line[strlen(line) - 1] != '\\'));
	require(!source || strcspn(source, "/:@$") >= strcspn(source, " "));
	require(!text_after(line, "RUN --") && !text_after(line, "ONBUILD ADD"));
	if (added && strstr(added, "://") && !text_after(added, "--"))
		require(strstr(added, "://") > strrchr(added, ' '));
}

static int rewrite(void *plan, const char *given, struct buffer *ret, struct error *error)
{
	RETURN_ON_ERROR(dockerfile_rewrite(plan, given, ret, error));
	AUTO_FREE char *copy = xstrdup(buffer_text(ret));

	for (char *rest = copy; rest;)
		check_line(strsep(&rest, "\n"));
	return 0;
}

/* The input serves once as a Dockerfile, and once as a context. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dockerfile_plan steps = { .label = "a=b", .find_image = find_image };
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_BUFFER struct buffer dockerfile = { 0 };
	AUTO_CLOSE int from = open(input_as_file(data, size), O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int to = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct error error;

	rewrite(&steps, text, &dockerfile, &error);
	context_rewrite(&(struct context_plan){ from, to, "Dockerfile", rewrite, &steps }, &error);
	return 0;
}
