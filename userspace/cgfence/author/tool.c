#include "cgfence/author/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/load.h"
#include "policy/parse/syntax.h"

#define PATIENCE_MS 60000
#define MOST_OUTPUT_BYTES (16 << 20)

static int start(const char *const *arguments, char *const *environment, int input, int output,
		 pid_t *ret)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_addchdir_np(&actions, "/");
	const int code = posix_spawn(ret, arguments[0], &actions, NULL, (char *const *)arguments,
				     environment);
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

static int await(pid_t child)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
	const bool is_late =
		pidfd >= 0 && poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, PATIENCE_MS) == 0;
	int status = 0;

	if (is_late)
		kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return is_late ? -ETIMEDOUT : WIFEXITED(status) ? WEXITSTATUS(status) : -ECHILD;
}

int tool_run(const char *const *arguments, char *const *environment, const struct buffer *input,
	     struct buffer *output)
{
	AUTO_CLOSE int in = memfd_create("input", MFD_CLOEXEC);
	AUTO_CLOSE int out = memfd_create("output", MFD_CLOEXEC);
	pid_t child = 0;

	if (in < 0 || out < 0)
		return -errno;
	int result = input ? fd_write_all(in, input->data, input->length) : 0;
	lseek(in, 0, SEEK_SET);
	result = result ?: start(arguments, environment, in, out, &child);
	if (result < 0)
		return result;
	const int status = await(child);
	lseek(out, 0, SEEK_SET);
	return fd_read_all(out, MOST_OUTPUT_BYTES, output) ?: status;
}

/* Leaves text that does not convert for the parser to refuse. */
static void convert_to_utf8(struct buffer *text)
{
	const yaml_encoding_t encoding = syntax_encoding(text);
	size_t left = text->length, room = 2 * text->length;
	AUTO_FREE char *converted = xcalloc(room + 1, 1);
	char *from = text->data, *to = converted;

	if (encoding != YAML_UTF8_ENCODING) {
		iconv_t converter = iconv_open(
			"UTF-8", encoding == YAML_UTF16LE_ENCODING ? "UTF-16LE" : "UTF-16BE");

		if ((intptr_t)converter == -1)
			return;
		if (iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
			text->length = 0;
			buffer_add(text, converted, (size_t)(to - converted));
		}
		iconv_close(converter);
	}
	if (text_after(buffer_text(text), "\xef\xbb\xbf"))
		buffer_drop_front(text, 3);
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
	convert_to_utf8(&text);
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
