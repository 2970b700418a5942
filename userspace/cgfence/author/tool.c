#include "cgfence/author/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/load.h"
#include "policy/parse/syntax.h"
#include "process/program.h"

#define PATIENCE_MS 60000

int tool_run(const char *const *arguments, char *const *environment, const struct buffer *input,
	     struct buffer *output)
{
	return program_run(
		&(struct program_call){ arguments, environment, input, output, NULL, PATIENCE_MS });
}

static int toml_to_json(const char *path, struct buffer *text, struct error *error)
{
	AUTO_FREE char *program = own_file("libexec/cgfence/cgfence-toml", "build/cgfence-toml");
	AUTO_BUFFER struct buffer json = { 0 };
	const int status =
		program ? tool_run((const char *[]){ program, NULL }, environ, text, &json)
			: -ENOENT;

	if (status == 1)
		return fail(error, -EINVAL, "%s:%s", path, buffer_text(&json));
	if (status != 0)
		return fail(error, -EIO, "%s: cgfence-toml %s", path,
			    program ? "could not read it" : "is missing; install cgfence again");
	text->length = 0;
	buffer_add(text, json.data, json.length);
	return 0;
}

int settings_read(const char *path, bool is_toml, json_t **ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_error_t problem;
	int result = file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, &text);

	if (result < 0)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	text_make_utf8(&text);
	result = is_toml ? toml_to_json(path, &text, error) : 0;
	if (result < 0)
		return result;
	json_auto_t *json =
		json_loadb(buffer_text(&text), text.length, JSON_REJECT_DUPLICATES, &problem);
	if (!json)
		return fail(
			error, -EINVAL,
			"%s:%d:%d: %s; this must be plain JSON, without comments or final commas",
			path, problem.line, problem.column, problem.text);
	if (!json_is_object(json))
		return fail(error, -EINVAL, "%s:1:1: these are no settings; they start with {",
			    path);
	*ret = TAKE(json);
	return 0;
}
