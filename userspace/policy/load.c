#include "policy/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/file.h"
#include "util/places.h"
#include "util/text.h"

_Static_assert(LIMIT_POLICY_FILES <= 64, "`inherits` has a bit for each file");

struct loader {
	struct policy_set *set;
	const char *home;
	struct strlist folders;
	struct error *error;
};

/* The length of a final ".yaml" or ".yml", or 0. */
static size_t extension_length(const char *text)
{
	const char *dot = strrchr(text, '.');

	return text_equal(dot, ".yaml") || text_equal(dot, ".yml") ? strlen(dot) : 0;
}

static char *parent_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

static char *if_has_base(char *folder)
{
	AUTO_FREE char *base = xasprintf("%s/base.yaml", folder);

	if (access(base, F_OK) == 0)
		return folder;
	free(folder);
	return NULL;
}

/* PREFIX/share for PREFIX/bin/cgfence; the source tree's for a program anywhere in its build/. */
static char *find_shipped(const char *program)
{
	AUTO_FREE char *folder = parent_of(program);
	AUTO_FREE char *prefix = parent_of(folder);
	char *found = if_has_base(xasprintf("%s/share/cgfence/policies", prefix));

	for (char *slash; !found && (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (text_equal(slash + 1, "build"))
			return if_has_base(xasprintf("%s/policies", folder));
	}
	return found;
}

static struct loaded_file *find_loaded(struct policy_set *set, const struct stat *status)
{
	FOR_EACH_FILE(file, set)
		if (file->status.st_dev == status->st_dev && file->status.st_ino == status->st_ino)
			return file;
	return NULL;
}

/* A file that is still being loaded is passed over, so that it can extend its own name. */
static int find_named(struct loader *loader, const char *name, char **ret)
{
	FOR_EACH(folder, &loader->folders) {
		AUTO_FREE char *path = xasprintf("%s/%s.yaml", *folder, name);
		struct stat status;

		if (lstat(path, &status) < 0 && (errno == ENOENT || errno == ENOTDIR))
			continue;
		const struct loaded_file *file =
			stat(path, &status) == 0 ? find_loaded(loader->set, &status) : NULL;
		free(*ret);
		*ret = TAKE(path);
		if (!file || file->complete)
			break;
	}
	if (*ret)
		return 0;
	AUTO_FREE char *folders = strlist_join(&loader->folders, ", ");
	return fail(loader->error, -ENOENT, "there is no policy named \"%.200s\" in %s; %s", name,
		    folders,
		    loader->set->shipped
			    ? "check the name, or give a file with a / in its path"
			    : "the shipped policies are missing, so install cgfence again");
}

static int locate(struct loader *loader, const char *reference, const char *from, char **ret)
{
	if (!strchr(reference, '/') && !extension_length(reference))
		return find_named(loader, reference, ret);
	if (text_after(reference, "~/")) {
		*ret = xasprintf("%s%s", loader->home, reference + 1);
	} else if (reference[0] == '/') {
		*ret = xstrdup(reference);
	} else {
		AUTO_FREE char *folder = from ? parent_of(from) : get_current_dir_name();

		*ret = xasprintf("%s/%s", folder ?: ".", text_after(reference, "./") ?: reference);
	}
	return 0;
}

static int refuse_unreadable(const char *path, int code, struct error *error)
{
	if (code == -EFBIG)
		return fail(
			error, code,
			"%s:1:1: the policy is larger than %d bytes; merge rules into wider ones",
			path, LIMIT_POLICY_BYTES);
	return fail(error, code, "cannot read the policy %s: %s", path, strerror(-code));
}

/* Reads the file, unless it was loaded before. Returns its index. */
static int admit(struct loader *loader, const char *path, struct buffer *bytes)
{
	struct policy_set *set = loader->set;
	struct stat status;

	if (stat(path, &status) < 0)
		return refuse_unreadable(path, always_negative(-errno), loader->error);
	const struct loaded_file *known = find_loaded(set, &status);
	if (known && !known->complete)
		return fail(loader->error, -ELOOP,
			    "%s ends up extending itself; take it out of this `extends`", path);
	if (known)
		return (int)(known - set->files);
	if (set->count == LIMIT_POLICY_FILES)
		return fail(loader->error, -E2BIG, "more than %d policy files; merge some",
			    LIMIT_POLICY_FILES);
	const int result = file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, bytes);
	if (result < 0)
		return refuse_unreadable(path, result, loader->error);
	set->files[set->count] = (struct loaded_file){ .path = xstrdup(path), .status = status };
	return (int)set->count++;
}

static int load(struct loader *loader, const char *reference, const char *from, const char *origin);

static int load_parents(struct loader *loader, struct loaded_file *file)
{
	enum policy_mode inherited = MODE_UNSTATED;

	if (!file->content.states_extends)
		ARRAY_ADD(&file->content.lists[LIST_EXTENDS])->source = (struct rule_source){
			.text = xstrdup("base"),
			.origin = xasprintf("%s:1:1", file->path),
		};
	FOR_EACH(entry, &file->content.lists[LIST_EXTENDS]) {
		const int index =
			load(loader, entry->source.text, file->path, entry->source.origin);

		if (index < 0)
			return index;
		file->inherits |= loader->set->files[index].inherits | UINT64_C(1) << index;
		inherited = MAX(inherited, loader->set->files[index].content.mode);
	}
	file->content.mode = file->content.mode ?: inherited;
	file->complete = true;
	ARRAY_PUSH(&loader->set->parents_first, file);
	return 0;
}

/* `from` and `origin` are the file and the place of an `extends`, or NULL. Returns an index. */
static int load(struct loader *loader, const char *reference, const char *from, const char *origin)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_FREE char *path = NULL;
	const int index = locate(loader, reference, from, &path) ?: admit(loader, path, &bytes);

	if (index < 0)
		return origin ? blame(origin, index, loader->error) : index;
	struct loaded_file *file = &loader->set->files[index];
	if (file->complete)
		return index;
	const int result = policy_file_parse(path, &bytes, &file->content, loader->error)
				   ?: load_parents(loader, file);
	return result ?: index;
}

static int load_asked(struct loader *loader, const char *reference, struct buffer *name)
{
	const int index = load(loader, reference, NULL, NULL);
	const char *last = basename(reference);

	if (index < 0)
		return index;
	buffer_printf(name, "%s%.*s", name->length ? "+" : "",
		      (int)(strlen(last) - extension_length(last) ?: strlen(last)), last);
	loader->set->mode = MAX(loader->set->mode, loader->set->files[index].content.mode);
	return 0;
}

int policy_set_load(struct policy_set *set, const struct policy_request *request,
		    struct error *error)
{
	struct loader loader = { .set = set, .home = request->home, .error = error };
	AUTO_BUFFER struct buffer name = { 0 };
	int result = 0;

	set->program = realpath("/proc/self/exe", NULL);
	set->shipped = set->program ? find_shipped(set->program) : NULL;
	/* When root confines someone else, that user does not get to say what a name means. */
	if (request->uid == geteuid())
		strlist_adopt(&loader.folders, xasprintf("%s" USER_POLICY_DIR, request->home));
	strlist_add(&loader.folders, CONFIG_DIR "/policies");
	if (set->shipped)
		strlist_add(&loader.folders, set->shipped);
	if (!request->policies.count)
		result = load_asked(&loader, "base", &name);
	for (size_t i = 0; result == 0 && i < request->policies.count; i++)
		result = load_asked(&loader, request->policies.items[i], &name);
	set->name = xstrndup(buffer_text(&name), LIMIT_POLICY_NAME_BYTES);
	strlist_done(&loader.folders);
	return result;
}

void policy_set_done(struct policy_set *set)
{
	FOR_EACH_FILE(file, set) {
		free(file->path);
		policy_file_done(&file->content);
	}
	free(set->parents_first.items);
	free(set->name);
	free(set->program);
	free(set->shipped);
	*set = (struct policy_set){ 0 };
}
