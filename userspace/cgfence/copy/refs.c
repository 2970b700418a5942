#include "cgfence/copy/refs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"

#define PACKED_BYTES (256 << 20)
#define LOOSE_BYTES 1024
#define LONGEST_NAME 800
#define HEADING "# cgfence refs 1\n"

static bool is_id(const char *text)
{
	const size_t length = strspn(text, "0123456789abcdef");

	return !text[length] && (length == 40 || length == 64) && text[strspn(text, "0")];
}

/* The rules of git-check-ref-format(1). */
static bool is_ref_name(const char *name)
{
	static const char *const banned[] = { "..", "//", "/.", ".lock/", "@{" };
	AUTO_FREE char *closed = xasprintf("%s/", name);
	const size_t length = strlen(name);

	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\x7f", *at))
			return false;
	for (size_t i = 0; i < COUNT_OF(banned); i++)
		if (strstr(closed, banned[i]))
			return false;
	return text_after(name, "refs/") && length <= LONGEST_NAME && name[length - 1] != '.';
}

static void add(json_t *refs, const char *name, const char *value)
{
	const bool is_head = text_equal(name, "HEAD");

	if (is_head ? is_id(value) || (text_after(value, "refs/heads/") && is_ref_name(value))
		    : is_id(value) && is_ref_name(name))
		json_object_set_new_nocheck(refs, name, json_string_nocheck(value));
}

static void add_lines(json_t *refs, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *value = strsep(&line, " ");

		if (line)
			add(refs, line, value);
	}
}

static int add_file(json_t *refs, int dir, const char *file, const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = tree_read_file(dir, file, LOOSE_BYTES, &text);

	if (result < 0)
		return tree_is_missing(result) || result == -EFBIG ? 0 : result;
	*strchrnul(text.data, '\n') = '\0';
	add(refs, name, text_after(text.data, "ref: ") ?: text.data);
	return 0;
}

static int add_folder(json_t *refs, int common, const char *path)
{
	AUTO_DIR DIR *folder = tree_list(common, path);

	if (!folder)
		return tree_is_missing(-errno) ? 0 : -errno;
	for (const struct dirent *entry; (entry = tree_next(folder));) {
		AUTO_FREE char *name = path_join(path, entry->d_name);
		int result = 0;

		if (strlen(name) <= LONGEST_NAME)
			result = entry->d_type == DT_DIR ? add_folder(refs, common, name)
							 : add_file(refs, common, name, name);
		if (result < 0)
			return result;
	}
	return -errno;
}

/* Loose refs are read first, as packing writes the packed file before it removes them. */
int refs_read(int git_dir, int common, json_t *into)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	json_auto_t *loose = json_object();
	const char *name;
	json_t *value;
	int result = add_folder(loose, common, "refs") ?: add_file(loose, git_dir, "HEAD", "HEAD");

	if (result < 0)
		return result;
	result = tree_read_file(common, "packed-refs", PACKED_BYTES, &packed);
	if (result < 0 && result != -ENOENT)
		return result;
	add_lines(into, packed.data);
	json_object_foreach(loose, name, value)
		json_object_set_nocheck(into, name, value);
	return refs_get(loose, "HEAD") ? 0 : -EBADMSG;
}

int refs_save(const json_t *refs, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *name;
	json_t *value;

	buffer_add_text(&text, HEADING);
	json_object_foreach((json_t *)refs, name, value)
		buffer_printf(&text, "%s %s\n", json_string_value(value), name);
	return file_replace(path, text.data, 0600);
}

int refs_load(const char *path, json_t *into)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, SIZE_MAX, &text);

	if (result < 0 || !text_after(text.data, HEADING))
		return result ?: -EBADMSG;
	add_lines(into, text.data);
	return 0;
}

const char *refs_get(const json_t *refs, const char *name)
{
	return json_string_value(json_object_get(refs, name));
}

const char *refs_branch(const json_t *refs)
{
	const char *head = refs_get(refs, "HEAD");

	return head && !is_id(head) ? head : NULL;
}

const char *refs_head(const json_t *refs)
{
	return refs_get(refs, refs_branch(refs) ?: "HEAD");
}

char *refs_branch_of(int dir, const char *git_dir)
{
	AUTO_FREE char *file = path_join(git_dir, "HEAD");
	json_auto_t *refs = json_object();

	add_file(refs, dir, file, "HEAD");
	return refs_branch(refs) ? xstrdup(refs_branch(refs)) : NULL;
}
