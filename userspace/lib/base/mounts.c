#include "base/mounts.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define MINOR_BITS 20
#define NFS_CAP_CASE_INSENSITIVE (1 << 6)
#define FATTR4_CASE_INSENSITIVE (1 << 16)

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

/* Only NFSv4 lets a server say so: it has that attribute, and the attribute is false. */
static bool has_exact_names(const char *stats, const char *from, const char *at)
{
	AUTO_FREE char *title = xasprintf("\ndevice %s mounted on %s with fstype nfs4 ", from, at);
	const char *caps = strstr(strstr(stats, title) ?: "", "\n\tcaps:\tcaps=");
	const char *known = strstr(caps ?: "", "\n\tnfsv4:\tbm0=");

	return caps && known &&
	       (strtoul(strchr(known, '=') + 1, NULL, 16) & FATTR4_CASE_INSENSITIVE) &&
	       !(strtoul(strchr(caps, '=') + 1, NULL, 16) & NFS_CAP_CASE_INSENSITIVE);
}

static int parse_line(struct mounts *mounts, char *line, const char *stats)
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
	line = type;
	type = strsep(&line, " ");
	char *source = strsep(&line, " ");
	const bool is_exact_nfs = text_equal(type, "nfs4") && source && strstr(source, ":/") &&
				  has_exact_names(stats, source, point);
	root = is_exact_nfs ? strstr(source, ":/") + 1 : root;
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
					    .type = is_exact_nfs ? EXACT_NFS_TYPE : type });
	return 0;
}

int mounts_parse(struct mounts *mounts, const char *mountinfo, const char *mountstats)
{
	AUTO_FREE char *copy = xstrdup(mountinfo);
	int result = 0;

	for (char *rest = copy, *line; result == 0 && (line = strsep(&rest, "\n"));)
		result = *line ? parse_line(mounts, line, mountstats) : 0;
	return result;
}

int mounts_read(struct mounts *mounts, int dir, const char *mountinfo_path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer stats = { 0 };
	AUTO_FREE char *stats_path = xasprintf(
		"%.*sstats", (int)(strlen(mountinfo_path) - strlen("info")), mountinfo_path);

	RETURN_ON_ERROR(file_read(dir, mountinfo_path, MOUNTINFO_BYTES_MAX, &text));
	buffer_add_byte(&stats, '\n');
	if (strstr(buffer_text(&text), " - nfs4 "))
		file_read(dir, stats_path, 16 * (size_t)MOUNTINFO_BYTES_MAX, &stats);
	return mounts_parse(mounts, buffer_text(&text), stats.data);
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
