#include "cgfence/broker/repositories.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"

#define MOST_MODULE_NAMES 16
#define MOST_LOOKS 2000

static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int fd = tree_open_root(folder);

	if (fd < 0 || tree_read_file(fd, name, LIMIT_PATH_BYTES, &text) < 0 || !text.length)
		return NULL;
	text.data[strcspn(text.data, "\r\n")] = '\0';
	const char *target = text_after(text.data, prefix);
	if (!target)
		return NULL;
	AUTO_FREE char *path = *target == '/' ? xstrdup(target) : path_join(folder, target);
	return realpath(path, NULL);
}

char *checkout_git_dir(const char *top)
{
	AUTO_FREE char *path = path_join(top, ".git");
	struct stat status;

	if (stat(path, &status) < 0)
		return NULL;
	return S_ISDIR(status.st_mode) ? realpath(path, NULL)
				       : follow_pointer(top, ".git", "gitdir: ");
}

char *git_dir_common(const char *git_dir)
{
	return follow_pointer(git_dir, "commondir", "") ?: xstrdup(git_dir);
}

struct known_repository *repository_by_common(const struct repositories *repositories,
					      const char *common)
{
	FOR_EACH(each, &repositories->all)
		if ((*each)->common && text_equal((*each)->common, common))
			return *each;
	return NULL;
}

static bool is_own_repository(const char *folder)
{
	AUTO_FREE char *head = path_join(folder, "HEAD");
	AUTO_FREE char *objects = path_join(folder, "objects");
	struct stat status;

	return access(head, F_OK) == 0 && stat(objects, &status) == 0 &&
	       stat(folder, &status) == 0 && status.st_uid == getuid();
}

static bool add(struct repositories *repositories, const char *home, const char *git_dir,
		const char *top)
{
	AUTO_FREE char *common = git_dir_common(git_dir);

	if (!is_own_repository(common) || repository_by_common(repositories, common) ||
	    repositories->all.count == LIMIT_CHECKED_REPOSITORIES)
		return false;
	struct known_repository *added = xcalloc(1, sizeof(*added));
	added->git_dir = xstrdup(git_dir);
	added->common = TAKE(common);
	added->top = top ? xstrdup(top) : NULL;
	record_open(home, added->common, &added->record);
	AUTO_FREE char *earlier = record_folder(home, top ?: git_dir);
	snapshot_take(git_dir, added->common, &added->record, earlier, &added->snapshot);
	ARRAY_PUSH(&repositories->all, added);
	strlist_add(&repositories->stores, added->common);
	return true;
}

static bool add_around(struct repositories *repositories, const char *home, const char *start)
{
	AUTO_FREE char *folder = xstrdup(start);

	for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
		AUTO_FREE char *git_dir = checkout_git_dir(folder);

		if (git_dir)
			return add(repositories, home, git_dir, folder);
		if (text_equal(folder, start) && is_own_repository(start))
			return add(repositories, home, start, NULL);
	}
	return false;
}

/* A submodule's name may hold slashes, so its git folder lies at any depth. */
static void add_modules(struct repositories *repositories, const char *home, const char *path,
			int depth, int *looks)
{
	AUTO_DIR DIR *folder = depth < MOST_MODULE_NAMES ? folder_open(AT_FDCWD, path) : NULL;

	for (const struct dirent *entry; folder && --*looks > 0 && (entry = tree_next(folder));) {
		AUTO_FREE char *child = path_join(path, entry->d_name);

		if (entry->d_type != DT_DIR)
			continue;
		if (is_own_repository(child))
			add(repositories, home, child, NULL);
		else
			add_modules(repositories, home, child, depth + 1, looks);
	}
}

static void add_stand_in(struct repositories *repositories, const char *home, const char *workspace)
{
	struct known_repository *added = xcalloc(1, sizeof(*added));

	record_open(home, workspace, &added->record);
	added->workspace = xstrdup(workspace);
	snapshot_take_empty(&added->record, &added->snapshot);
	ARRAY_PUSH(&repositories->all, added);
}

void repositories_open(const char *home, const struct strlist *starts, struct repositories *ret)
{
	int looks = MOST_LOOKS;

	*ret = (struct repositories){ 0 };
	if (!add_around(ret, home, starts->items[0]))
		add_stand_in(ret, home, starts->items[0]);
	for (size_t i = 1; i < starts->count; i++)
		add_around(ret, home, starts->items[i]);
	for (size_t i = 0; i < ret->all.count; i++) {
		const char *git_dir = ret->all.items[i]->git_dir;
		AUTO_FREE char *modules = git_dir ? path_join(git_dir, "modules") : NULL;

		if (modules)
			add_modules(ret, home, modules, 0, &looks);
	}
}

void repositories_inherit(struct repositories *repositories, const char *home, const char *original)
{
	struct record *record = &repositories->all.items[0]->record;
	AUTO_STRLIST struct strlist starts = { 0 };
	struct repositories real;

	strlist_add(&starts, original);
	repositories_open(home, &starts, &real);
	struct record *source = &real.all.items[0]->record;
	record_refresh(source);
	record_add_all(record, &source->facts);
	record->is_unusable |= source->is_unusable;
	repositories_close(&real);
	repositories_done(&real);
}

bool repository_version(struct known_repository *repository, const char *path, size_t index,
			struct version *ret)
{
	struct versions *versions = &repository->versions;

	if (!repository->common)
		return false;
	if (!repository->is_searching) {
		AUTO_FREE char *scratch =
			xasprintf("%s/scratch.%d", repository->record.folder, getpid());
		struct error unused;

		/* If this fails, no object can be read and all content counts as new. */
		objects_open(repository->common, scratch, &versions->objects, &unused);
		record_refresh(&repository->record);
		commits_begin(&repository->snapshot, &repository->record, &versions->commits);
		repository->is_searching = true;
	}
	return version_at(versions, path, index, ret);
}

void repositories_close(struct repositories *repositories)
{
	FOR_EACH(each, &repositories->all)
		if ((*each)->common)
			snapshot_close((*each)->git_dir, (*each)->common, &(*each)->record,
				       &(*each)->snapshot);
		else
			snapshot_close_empty((*each)->workspace, &(*each)->snapshot);
}

void repositories_done(struct repositories *repositories)
{
	FOR_EACH(each, &repositories->all) {
		AUTO_FREE struct known_repository *repository = *each;

		versions_done(&repository->versions);
		snapshot_done(&repository->snapshot);
		record_close(&repository->record);
		free(repository->git_dir);
		free(repository->common);
		free(repository->top);
		free(repository->workspace);
	}
	free(repositories->all.items);
	strlist_done(&repositories->stores);
}
