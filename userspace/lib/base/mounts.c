#include "base/mounts.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define MINOR_BITS 20

/* mountinfo writes a space, tab, newline or backslash as three octal digits. */
static char *unescape(char *field)
{
	char *out = field;

	for (const char *in = field; *in; in++) {
		if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return field;
}

static int parse_line(struct mounts *mounts, char *line)
{
	strsep(&line, " "); /* the mount's id, and its parent's */
	strsep(&line, " ");
	char *device = strsep(&line, " "), *minor;
	char *root = strsep(&line, " ");
	char *point = strsep(&line, " ");
	char *type = line ? strstr(line, " - ") : NULL;
	if (!type)
		return -EINVAL;
	type += strlen(" - ");
	*strchrnul(type, ' ') = '\0';
	const unsigned long major = strtoul(device, &minor, 10);
	if (*minor != ':' || point[0] != '/')
		return -EINVAL;
	/* Runtimes mask a file with /dev/null, which must not get that file's rules. */
	const bool is_mask = text_equal(root, "/null") && strstr(type, "tmpfs") &&
			     !text_equal(strrchr(point, '/'), root);
	/* Such roots are "net:[4026531840]" and "/file//deleted". */
	if (root[0] == '/' && !strstr(root, "//") && !is_mask)
		mounts_add(mounts,
			   &(struct mount){ .device = (uint32_t)(major << MINOR_BITS |
								 strtoul(minor + 1, NULL, 10)),
					    .root = unescape(root),
					    .point = unescape(point),
					    .type = unescape(type) });
	return 0;
}

int mounts_parse(struct mounts *mounts, const char *mountinfo)
{
	AUTO_FREE char *copy = xstrdup(mountinfo);
	int result = 0;

	for (char *rest = copy, *line; result == 0 && (line = strsep(&rest, "\n"));)
		result = *line ? parse_line(mounts, line) : 0;
	return result;
}

int mounts_read(struct mounts *mounts, int dir, const char *mountinfo_path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return file_read(dir, mountinfo_path, MOUNTINFO_BYTES_MAX, &text)
		       ?: mounts_parse(mounts, buffer_text(&text));
}

void mounts_add(struct mounts *mounts, const struct mount *copied)
{
	ARRAY_PUSH(mounts, (struct mount){ copied->device, copied->serial, xstrdup(copied->root),
					   xstrdup(copied->point), xstrdup(copied->type) });
}

void mounts_names_of(const struct mounts *mounts, uint32_t device, const char *inner_path,
		     struct strlist *ret)
{
	const size_t first = ret->count;
	size_t widest = SIZE_MAX;

	FOR_EACH(mount, mounts) {
		const char *rest =
			mount->device == device ? path_beneath(inner_path, mount->root) : NULL;

		if (!rest)
			continue;
		char *name = path_graft(mount->point, rest);
		strlist_adopt(ret, name);
		if (strlen(mount->root) < widest) {
			widest = strlen(mount->root);
			ret->items[ret->count - 1] = ret->items[first];
			ret->items[first] = name;
		}
	}
}

void mounts_done(struct mounts *mounts)
{
	FOR_EACH(mount, mounts) {
		free(mount->root);
		free(mount->point);
		free(mount->type);
	}
	free(mounts->items);
	*mounts = (struct mounts){ 0 };
}
