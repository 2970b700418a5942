#include "cgfence/copy/refs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/reftable.h"
#include "cgfence/copy/tree.h"
#include "policy/gitconfig.h"

#define PACKED_BYTES (256 << 20)
#define CONFIG_BYTES (16 << 20)
/* Of a longer file, only the start is read. */
#define LOOSE_BYTES 4096
#define MOST_SYMBOLIC_STEPS 4
#define BLANKS " \t\r\n"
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

/* An id may be in either case, and whatever follows a blank is ignored. Anything else gives "". */
static json_t *parse_id(const char *text)
{
	const size_t length = strspn(text, "0123456789abcdefABCDEF");
	AUTO_FREE char *id = xstrndup(text, strchr(BLANKS, text[length]) ? length : 0);

	for (char *at = id; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return json_string_nocheck(id);
}

static json_t *symbolic(const char *target, size_t length)
{
	AUTO_FREE char *value = xasprintf(SYMBOLIC_PREFIX "%.*s", (int)length, target);

	return json_string_nocheck(value);
}

static json_t *parse_loose(const char *text)
{
	const char *target = text_after(text, "ref:");

	if (!target)
		return parse_id(text);
	target += strspn(target, BLANKS);
	size_t length = strlen(target);
	while (length && strchr(BLANKS, target[length - 1]))
		length--;
	return symbolic(target, length);
}

/* The old form of a symbolic ref, which core.preferSymlinkRefs still makes. */
static int find_link(json_t *found, int dir, const char *name)
{
	AUTO_NODE struct node node = { 0 };
	const char *last;
	AUTO_CLOSE int parent = tree_open_parent(dir, name, &last);

	if (parent >= 0 && node_read(parent, last, &node) == 0 && node.link)
		json_object_set_new_nocheck(found, name, symbolic(node.link, strlen(node.link)));
	return 0;
}

/* A broken file is noted too, since it hides a packed ref of its name. */
static int find_file(json_t *found, int dir, const char *name)
{
	char text[LOOSE_BYTES + 1];
	struct stat status;
	AUTO_CLOSE int fd = tree_open_file(dir, name, &status);

	if (fd == -ELOOP)
		return find_link(found, dir, name);
	if (fd < 0)
		return tree_is_missing(fd) ? 0 : fd;
	const ssize_t length = read(fd, text, LOOSE_BYTES);
	if (length < 0)
		return -errno;
	text[length] = '\0';
	json_object_set_new_nocheck(found, name, parse_loose(text));
	return 0;
}

static int find_in_folder(json_t *found, int dir, const char *path)
{
	AUTO_DIR DIR *folder = tree_list(dir, path);

	if (!folder)
		return tree_is_missing(-errno) ? 0 : -errno;
	for (const struct dirent *entry; (entry = tree_next(folder));) {
		AUTO_FREE char *name = path_join(path, entry->d_name);
		int result = 0;

		if (strlen(name) <= LONGEST_NAME)
			result = entry->d_type == DT_DIR ? find_in_folder(found, dir, name)
							 : find_file(found, dir, name);
		if (result < 0)
			return result;
	}
	return -errno;
}

/* Lines of a value, a blank and a name. The first to give a name counts. */
static void find_in_lines(json_t *found, char *text, json_t *(*parse)(const char *value))
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *value = strsep(&line, BLANKS);

		if (line && !json_object_get(found, line))
			json_object_set_new_nocheck(found, line, parse(value));
	}
}

/* Loose refs are read first, as packing writes the packed file before it removes them. */
static int find_in_files(int dir, json_t *found)
{
	AUTO_BUFFER struct buffer packed = { 0 };
	int result = find_in_folder(found, dir, "refs");

	if (result < 0)
		return result;
	result = tree_read_file(dir, "packed-refs", PACKED_BYTES, &packed);
	if (result < 0 && result != -ENOENT)
		return result;
	find_in_lines(found, packed.data, parse_id);
	json_object_del(found, "HEAD");
	return find_file(found, dir, "HEAD");
}

/* Only the configuration tells: a sandbox can put either format's files beside the other's. */
int refs_format(int common)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_GIT_CONFIG struct git_config config = { 0 };
	const int result = tree_read_file(common, "config", CONFIG_BYTES, &text);
	const char *format = "files";

	if (result < 0 && !tree_is_missing(result))
		return result;
	git_config_parse(buffer_text(&text), &config);
	FOR_EACH(setting, &config.settings)
		if (text_equal(setting->key, "extensions.refstorage") && !setting->subsection)
			format = setting->value;
	if (text_equal(format, "reftable"))
		return REFS_IN_TABLES;
	return text_equal(format, "files") ? REFS_IN_FILES : -EOPNOTSUPP;
}

int refs_format_at(const char *common)
{
	AUTO_CLOSE int fd = open(common, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : refs_format(fd);
}

bool refs_is_per_worktree(const char *name)
{
	if (!text_after(name, "refs/"))
		return *name && !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")];
	return is_ref_name(name) &&
	       (text_after(name, "refs/bisect/") || text_after(name, "refs/rewritten/") ||
		text_after(name, "refs/worktree/"));
}

static bool is_same_folder(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Values are as reftable_read() gives them, and as unchecked. */
static int find_all(int git_dir, int common, json_t *found)
{
	const int format = refs_format(common);
	int (*find)(int, json_t *) = format == REFS_IN_TABLES ? reftable_read : find_in_files;
	json_auto_t *own = json_object();
	const char *name;
	json_t *value;
	void *next;
	int result = format < 0 ? format : find(common, found);

	if (result < 0 || is_same_folder(git_dir, common))
		return result;
	json_object_foreach_safe(found, next, name, value)
		if (refs_is_per_worktree(name))
			json_object_del(found, name);
	result = find(git_dir, own);
	json_object_foreach(own, name, value)
		if (refs_is_per_worktree(name))
			json_object_set_nocheck(found, name, value);
	return result;
}

static const char *follow(const json_t *found, const char *value)
{
	for (int i = 0; value && text_after(value, SYMBOLIC_PREFIX) && i < MOST_SYMBOLIC_STEPS; i++)
		value = refs_get(found, text_after(value, SYMBOLIC_PREFIX));
	return value ?: "";
}

static void add_head(json_t *refs, const json_t *found)
{
	const char *value = refs_get(found, "HEAD") ?: "";
	const char *target = text_after(value, SYMBOLIC_PREFIX);

	if (target ? !is_id(target) : is_id(value))
		add(refs, "HEAD", target ?: value);
}

static int read_refs(int git_dir, int common, bool follows, json_t *into)
{
	json_auto_t *found = json_object();
	const int result = find_all(git_dir, common, found);
	const char *name;
	json_t *value;

	if (result < 0)
		return result;
	add_head(into, found);
	json_object_foreach(found, name, value)
		if (!text_equal(name, "HEAD"))
			add(into, name,
			    follows ? follow(found, json_string_value(value))
				    : json_string_value(value));
	return refs_get(into, "HEAD") ? 0 : -EBADMSG;
}

int refs_read(int git_dir, int common, json_t *into)
{
	return read_refs(git_dir, common, true, into);
}

int refs_read_direct(int git_dir, int common, json_t *into)
{
	return read_refs(git_dir, common, false, into);
}

void refs_read_head(int git_dir, int format, json_t *into)
{
	json_auto_t *found = json_object();

	if ((format == REFS_IN_TABLES ? reftable_read(git_dir, found)
				      : find_file(found, git_dir, "HEAD")) == 0)
		add_head(into, found);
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
	json_auto_t *found = json_object();
	const int result = file_read(AT_FDCWD, path, SIZE_MAX, &text);
	const char *name;
	json_t *value;

	if (result < 0 || !text_after(text.data, HEADING))
		return result ?: -EBADMSG;
	find_in_lines(found, text.data, json_string_nocheck);
	json_object_foreach(found, name, value)
		add(into, name, json_string_value(value));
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
	AUTO_CLOSE int fd = tree_open(dir, git_dir, O_PATH | O_DIRECTORY);
	const bool is_linked = faccessat(fd, "commondir", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	AUTO_CLOSE int common = openat(fd, is_linked ? "../.." : ".", O_PATH | O_CLOEXEC);
	json_auto_t *refs = json_object();

	refs_read_head(fd, refs_format(common), refs);
	return refs_branch(refs) ? xstrdup(refs_branch(refs)) : NULL;
}
