#include "policy/parse/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "policy/resolve/agent.h"
#include "policy/trust.h"

_Static_assert(LIMIT_POLICY_FILES <= 64, "`inherits` has a bit for each file");

struct loader {
	struct policy_set *set;
	const char *home;
	struct strlist folders;
	struct trust trust;
	struct error *error;
};

/* The length of a final ".yaml" or ".yml", or 0. */
static size_t extension_length(const char *text)
{
	const char *dot = strrchr(text, '.');

	return text_equal(dot, ".yaml") || text_equal(dot, ".yml") ? strlen(dot) : 0;
}

static bool is_name(const char *reference)
{
	return !strchr(reference, '/') && !extension_length(reference);
}

static char *parent_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, (size_t)(slash - path)) : xstrdup(".");
}

static char *if_there(char *path)
{
	if (access(path, F_OK) == 0)
		return path;
	free(path);
	return NULL;
}

/* Goes by the program's own place: PREFIX/bin, or anywhere in a checkout's build/. */
char *own_file(const char *installed, const char *in_checkout)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	if (!program)
		return NULL;
	AUTO_FREE char *folder = parent_of(program);
	AUTO_FREE char *prefix = parent_of(folder);
	char *found = if_there(xasprintf("%s/%s", prefix, installed));

	for (char *slash; !found && (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (text_equal(slash + 1, "build"))
			return if_there(xasprintf("%s/%s", folder, in_checkout));
	}
	return found;
}

char *own_program(const char *name)
{
	AUTO_FREE char *installed = xasprintf("libexec/cgfence/%s", name);
	AUTO_FREE char *in_checkout = xasprintf("build/release/%s", name);

	return own_file(installed, in_checkout);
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
	if (is_name(reference))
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
static int admit(struct loader *loader, const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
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
	/* What was compared with the record is what counts, however the file changes now. */
	const int result = trust_recall(&loader->trust, path, &bytes)
				   ? 0
				   : file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, &bytes);
	if (result < 0)
		return refuse_unreadable(path, result, loader->error);
	set->files[set->count] =
		(struct loaded_file){ .path = xstrdup(path), .status = status, .bytes = bytes };
	bytes = (struct buffer){ 0 };
	return (int)set->count++;
}

static int load(struct loader *loader, const char *reference, const char *from, const char *origin);

static int load_parents(struct loader *loader, struct loaded_file *file)
{
	enum policy_mode inherited = MODE_UNSTATED;
	enum home_kind home = HOME_UNSTATED;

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
		home = MAX(home, loader->set->files[index].content.home);
	}
	file->content.home = file->content.home ?: home;
	file->content.mode = file->content.mode ?: inherited;
	file->complete = true;
	ARRAY_PUSH(&loader->set->parents_first, file);
	return 0;
}

/* `from` and `origin` are the file and the place of an `extends`, or NULL. Returns an index. */
static int load(struct loader *loader, const char *reference, const char *from, const char *origin)
{
	AUTO_FREE char *path = NULL;
	const int index = locate(loader, reference, from, &path) ?: admit(loader, path);

	if (index < 0)
		return origin ? blame(origin, index, loader->error) : index;
	struct loaded_file *file = &loader->set->files[index];
	if (file->complete)
		return index;
	file->name = is_name(reference) ? xstrdup(reference) : NULL;
	const int result = policy_file_parse(path, &file->bytes, &file->content, loader->error)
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
	loader->set->home = MAX(loader->set->home, loader->set->files[index].content.home);
	return 0;
}

static void list_folders(struct loader *loader, uid_t owner)
{
	struct policy_set *set = loader->set;

	set->program = realpath("/proc/self/exe", NULL);
	set->shipped = own_file("share/cgfence/policies", "policies");
	/* When root confines someone else, that user does not get to say what a name means. */
	if (owner == geteuid())
		strlist_adopt(&loader->folders, xasprintf("%s" USER_POLICY_DIR, loader->home));
	strlist_add(&loader->folders, CONFIG_DIR "/policies");
	if (access(BUNDLE_DIR, F_OK) == 0)
		strlist_add(&loader->folders, BUNDLE_DIR "/policies");
	if (set->shipped)
		strlist_add(&loader->folders, set->shipped);
}

bool policy_name_exists(const char *home, const char *name)
{
	AUTO_POLICY_SET struct policy_set set = { 0 };
	AUTO_FREE char *path = NULL;
	struct error error;
	struct loader loader = { .set = &set, .home = home, .error = &error };

	list_folders(&loader, geteuid());
	const bool exists = is_name(name) && find_named(&loader, name, &path) == 0;
	strlist_done(&loader.folders);
	return exists;
}

static int load_defaults(struct loader *loader, const struct policy_spec *spec, struct buffer *name,
			 struct strlist *notes)
{
	const struct agent *agent = agent_of(spec->command);
	AUTO_FREE char *workspace = spec->uid == geteuid() ? realpath(spec->workspace, NULL) : NULL;
	int result = load_asked(loader, agent ? agent->preset : "base", name);

	if (result < 0 || !workspace || !trust_check(&loader->trust, spec->home, workspace, notes))
		return result;
	AUTO_FREE char *path = workspace_policy_path(workspace);
	loader->set->trust_record = xstrdup(loader->trust.path);
	return load_asked(loader, path, name);
}

/* Shipped presets only add to an agent's. Any other policy is all that its author wants. */
static bool names_only_additions(const struct policy_set *set, const struct policy_spec *spec)
{
	FOR_EACH(name, &spec->policies) {
		AUTO_FREE char *shipped = xasprintf("%s/%s.yaml", set->shipped ?: "", *name);
		bool is_shipped = false;

		FOR_EACH_FILE(file, set)
			if (text_equal(file->name, *name) && !text_equal(file->path, shipped))
				return false;
			else
				is_shipped |= text_equal(file->path, shipped);
		if (!is_shipped || text_equal(*name, "base") || agent_of_preset(*name))
			return false;
	}
	return spec->policies.count > 0;
}

int policy_set_load(struct policy_set *set, const struct policy_spec *spec, struct strlist *notes,
		    struct error *error)
{
	struct loader loader = { .set = set, .home = spec->home, .error = error };
	AUTO_BUFFER struct buffer name = { 0 };
	int result = 0;

	list_folders(&loader, spec->uid);
	if (!spec->policies.count)
		result = load_defaults(&loader, spec, &name, notes);
	for (size_t i = 0; result == 0 && i < spec->policies.count; i++)
		result = load_asked(&loader, spec->policies.items[i], &name);
	if (result == 0 && agent_of(spec->command) && names_only_additions(set, spec))
		result = load_asked(&loader, agent_of(spec->command)->preset, &name);
	set->trust_lapsed = loader.trust.lapsed;
	set->name = xstrndup(buffer_text(&name), LIMIT_POLICY_NAME_BYTES);
	strlist_done(&loader.folders);
	trust_done(&loader.trust);
	return result;
}

void policy_set_done(struct policy_set *set)
{
	FOR_EACH_FILE(file, set) {
		free(file->path);
		free(file->name);
		buffer_done(&file->bytes);
		policy_file_done(&file->content);
	}
	free(set->parents_first.items);
	free(set->name);
	free(set->trust_record);
	free(set->program);
	free(set->shipped);
	*set = (struct policy_set){ 0 };
}
