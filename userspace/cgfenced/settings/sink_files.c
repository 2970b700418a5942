#include "cgfenced/settings/sink_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cgfence/limits.h"

#define PEM_BYTES_MAX (1 << 20)

static bool trim_header_value(struct buffer *text)
{
	while (text->length && strchr(" \r\n", text->data[text->length - 1]))
		text->data[--text->length] = '\0';
	for (const char *byte = buffer_text(text); *byte; byte++)
		if (*byte < ' ' || *byte > '~')
			return false;
	return *buffer_text(text);
}

static int load_file(const json_t *file, json_t *sink, struct error *error)
{
	const char *path = json_get_text(file, "path") ?: "", *name = json_get_text(file, "name");
	const bool is_header = json_is_true(json_object_get(file, "is_header"));
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat status;

	if (*path != '/' || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
		return fail(error, -EINVAL, "this has to be the absolute path of a regular file");
	const int result =
		file_read(AT_FDCWD, path, is_header ? LIMIT_SECRET_BYTES : PEM_BYTES_MAX, &text);
	if (result < 0)
		return fail(error, result, "cannot read %.200s: %s", path, strerror(-result));
	if (is_header && !trim_header_value(&text))
		return fail(error, -EINVAL, "%.200s must hold one line of printable ASCII", path);
	if (!is_header && !strstr(buffer_text(&text), "-----BEGIN "))
		return fail(error, -EINVAL, "%.200s is not a PEM file; convert it with openssl",
			    path);
	if (is_header)
		json_object_set_new(json_object_get(sink, "headers"), name, json_string(text.data));
	else
		json_object_set_new(sink, name, json_from_bytes(text.data));
	return 0;
}

json_t *sink_files_load(json_t *sink, struct error *error)
{
	json_auto_t *loaded = json_deep_copy(sink);
	json_t *file;
	size_t i;

	json_array_foreach(json_object_get(sink, "files"), i, file) {
		AUTO_FREE char *place = json_to_bytes(json_object_get(file, "place"));

		json_object_del(file, "place");
		if (load_file(file, loaded, error) == 0)
			continue;
		if (place)
			error_set(error, "%s: %s", place, error->text);
		return NULL;
	}
	return TAKE(loaded);
}
