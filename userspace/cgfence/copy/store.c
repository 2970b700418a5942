#include "cgfence/copy/store.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"
#include "cgfence/run/scratch.h"
#include "policy/resolve/copy_mapping.h"
#include "policy/resolve/resolution.h"
#include "rules/validate.h"

#define FORMAT_VERSION 1
#define FACTS_FILE "copy.json"
/* Made first, so it also tells a copy from any other folder that is put in the store. */
#define IN_USE_FILE "cgfence.lock"
#define WORK_DIR "work"
/* No copy's name starts with a dot. */
#define GONE_PREFIX ".gone-"

char *store_path(const char *home)
{
	AUTO_RESOLUTION_CACHE struct resolution_cache cache = { 0 };
	AUTO_FREE char *named = xasprintf("%s" COPIES_DIR, home);

	return resolution_target(&cache, named);
}

static bool is_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr("-_.", *at)))
			return false;
	return *name && strlen(name) <= LIMIT_NAME_BYTES;
}

static bool is_finished(const char *store, const char *name)
{
	AUTO_FREE char *facts = xasprintf("%s/%s/" FACTS_FILE, store, name);

	return is_name(name) && access(facts, F_OK) == 0;
}

bool store_has(const char *home, const char *name)
{
	AUTO_FREE char *store = xasprintf("%s" COPIES_DIR, home);

	return is_finished(store, name);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void store_list(const char *home, struct strlist *ret)
{
	AUTO_FREE char *store = store_path(home);
	AUTO_DIR DIR *folder = opendir(store);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));)
		if (is_finished(store, entry->d_name))
			strlist_add(ret, entry->d_name);
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(*ret->items), compare_names);
}

/* A folder without its facts is debris only if no one is still making it. */
static bool is_debris(DIR *folder, const char *name)
{
	AUTO_CLOSE int fd = tree_open(dirfd(folder), name, O_RDONLY | O_DIRECTORY);

	return fd >= 0 && is_name(text_after(name, GONE_PREFIX) ?: name) &&
	       flock(fd, LOCK_EX | LOCK_NB) == 0 &&
	       (text_after(name, GONE_PREFIX) ||
		(faccessat(fd, IN_USE_FILE, F_OK, 0) == 0 &&
		 faccessat(fd, FACTS_FILE, F_OK, 0) < 0 && errno == ENOENT));
}

bool store_sweep(const char *home, const char *name)
{
	AUTO_FREE char *store = store_path(home);
	AUTO_DIR DIR *folder = opendir(store);
	bool found = false;

	if (!folder || flock(dirfd(folder), LOCK_EX) < 0)
		return false;
	for (const struct dirent *entry; (entry = tree_next(folder));) {
		AUTO_FREE char *path = path_join(store, entry->d_name);
		AUTO_FREE char *gone = xasprintf("%s/" GONE_PREFIX "%s", store, entry->d_name);

		if (!is_debris(folder, entry->d_name))
			continue;
		found |= text_equal(text_after(entry->d_name, GONE_PREFIX), name);
		scratch_remove(text_after(entry->d_name, GONE_PREFIX) || rename(path, gone) < 0
				       ? path
				       : gone);
	}
	return found;
}

static int name_copy(const char *home, const char *name, struct copy *copy, struct error *error)
{
	AUTO_FREE char *store = store_path(home);

	if (!is_name(name))
		return fail(error, -EINVAL,
			    "\"%.200s\" cannot name a copy. Start with a letter or digit, use only "
			    "those, - _ and ., and at most %d of them",
			    name, LIMIT_NAME_BYTES);
	copy->name = xstrdup(name);
	copy->folder = path_join(store, name);
	return 0;
}

static char *time_now(void)
{
	const time_t now = time(NULL);
	struct tm parts;
	char text[32];

	strftime(text, sizeof(text), "%FT%T.000000Z", gmtime_r(&now, &parts));
	return xstrdup(text);
}

int copy_begin(const char *home, const char *name, struct copy *ret, struct error *error)
{
	AUTO_FREE char *store = store_path(home);
	const int result = name_copy(home, name, ret, error);

	if (result < 0)
		return result;
	errno = -folder_make(store, 0700);
	AUTO_CLOSE int lock = errno ? -1 : open(store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return fail_errno(error, "cannot make %s, where copies are kept", store);
	unlinkat(lock, name, AT_REMOVEDIR);
	if (mkdirat(lock, name, 0700) < 0)
		return errno == EEXIST ? fail(error, -EEXIST,
					      "%s is in the way; perhaps that copy is being made. "
					      "Choose another name",
					      ret->folder)
				       : fail_errno(error, "cannot make %s", ret->folder);
	ret->fd = openat(lock, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (ret->fd < 0 || flock(ret->fd, LOCK_EX) < 0 ||
	    mknodat(ret->fd, IN_USE_FILE, S_IFREG | 0600, 0) < 0)
		return fail_errno(error, "cannot lock %s", ret->folder);
	ret->created = time_now();
	return 0;
}

void copy_place(struct copy *copy, const char *original, const char *top)
{
	copy->original = xstrdup(original);
	copy->copy_mapping.from = xstrdup(top);
	copy->copy_mapping.to = xasprintf("%s/" COPY_TREE "/%s", copy->folder, basename(top));
	copy->workspace = xasprintf("%s%s", copy->copy_mapping.to, path_beneath(original, top));
}

int copy_save(const struct copy *copy, struct error *error)
{
	AUTO_FREE char *path = path_join(copy->folder, FACTS_FILE);
	json_t *repositories = json_array();

	FOR_EACH(repository, &copy->repositories)
		json_array_append_new(repositories,
				      json_pack("{sb so so so so}", "writable",
						repository->writable, "top",
						json_from_bytes(repository->top), "git_dir",
						json_from_bytes(repository->git_dir), "common",
						json_from_bytes(repository->common), "copied",
						json_from_bytes(repository->copied)));
	json_auto_t *facts = json_pack("{si ss so so so so sO sO}", "v", FORMAT_VERSION, "created",
				       copy->created, "original", json_from_bytes(copy->original),
				       "top", json_from_bytes(copy->copy_mapping.from), "git_dirs",
				       json_from_strlist(&copy->copy_mapping.git_dirs),
				       "repositories", repositories, "restrictions",
				       copy->restrictions, "request", copy->request);
	AUTO_FREE char *text = json_to_line(facts);
	errno = -file_replace(path, text, 0600);
	return errno ? fail_errno(error, "cannot write %s", path) : 0;
}

static bool read_facts(struct copy *copy, const json_t *facts)
{
	AUTO_FREE char *original = json_to_bytes(json_object_get(facts, "original"));
	AUTO_FREE char *top = json_to_bytes(json_object_get(facts, "top"));
	const json_t *item;
	size_t i;

	if (!path_is_normal(original) || !path_is_normal(top) || !path_beneath(original, top))
		return false;
	copy_place(copy, original, top);
	copy->created = xstrdup(json_get_text(facts, "created") ?: "");
	copy->restrictions = json_incref(json_object_get(facts, "restrictions"));
	copy->request = json_incref(json_object_get(facts, "request"));
	json_array_foreach(json_object_get(facts, "repositories"), i, item) {
		const struct repository repository = {
			.top = json_to_bytes(json_object_get(item, "top")),
			.git_dir = json_to_bytes(json_object_get(item, "git_dir")),
			.common = json_to_bytes(json_object_get(item, "common")),
			.copied = json_to_bytes(json_object_get(item, "copied")),
			.writable = json_is_true(json_object_get(item, "writable")),
		};

		ARRAY_PUSH(&copy->repositories, repository);
		if (!repository.top || !repository.git_dir || !repository.common ||
		    !repository.copied || !path_beneath(repository.top, top))
			return false;
	}
	return json_to_strlist(json_object_get(facts, "git_dirs"), &copy->copy_mapping.git_dirs) ==
	       0;
}

int copy_open(const char *home, const char *name, bool lock, struct copy *ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int result = name_copy(home, name, ret, error);

	if (result < 0)
		return result;
	ret->fd = open(ret->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	result = ret->fd < 0 || (lock && flock(ret->fd, LOCK_EX) < 0)
			 ? -errno
			 : file_read(ret->fd, FACTS_FILE, SIZE_MAX, &text);
	if (result == -ENOENT || (result == 0 && !store_has(home, name)))
		return fail(error, -ENOENT,
			    "there is no copy named \"%s\". `cgfence ps --all` lists yours", name);
	if (result < 0)
		return fail(error, result, "cannot read %s: %s", ret->folder, strerror(-result));
	json_auto_t *facts = json_loadb(buffer_text(&text), text.length, 0, NULL);
	if (json_get_integer(facts, "v") > FORMAT_VERSION)
		return fail(error, -EPROTO,
			    "the copy \"%s\" was made by a newer cgfence. Use that one", name);
	if (json_get_integer(facts, "v") != FORMAT_VERSION || !read_facts(ret, facts))
		return fail(error, -EBADMSG,
			    "%s/" FACTS_FILE
			    " is damaged. Save what you need from the folder " COPY_TREE
			    " beside it, then `cgfence discard %s`",
			    ret->folder, name);
	return 0;
}

/* The rename comes first, so that a half-removed tree is never taken for deletions. */
int copy_remove(struct copy *copy, struct error *error)
{
	AUTO_FREE char *store = path_parent(copy->folder);
	AUTO_FREE char *gone = xasprintf("%s/" GONE_PREFIX "%s", store, copy->name);

	scratch_remove(gone);
	if (rename(copy->folder, gone) < 0) {
		/* A full disk has no room for the new name. Without its facts it is debris too. */
		if (unlinkat(copy->fd, FACTS_FILE, 0) < 0 && errno != ENOENT)
			return fail_errno(error, "cannot remove %s", copy->folder);
		free(gone);
		gone = xstrdup(copy->folder);
	}
	errno = -scratch_remove(gone);
	return errno ? fail_errno(error, "cannot remove %s", gone) : 0;
}

void copy_done(struct copy *copy)
{
	free(copy->name);
	free(copy->folder);
	close_fd(&copy->fd);
	free(copy->original);
	free(copy->workspace);
	free(copy->copy_mapping.from);
	free(copy->copy_mapping.to);
	strlist_done(&copy->copy_mapping.git_dirs);
	free(copy->created);
	FOR_EACH(repository, &copy->repositories) {
		free(repository->top);
		free(repository->git_dir);
		free(repository->common);
		free(repository->copied);
	}
	free(copy->repositories.items);
	json_decref(copy->restrictions);
	json_decref(copy->request);
	*copy = COPY_INIT;
}

const struct repository *copy_primary_of(const struct copy *copy,
					 const struct repository *repository)
{
	if (text_equal(repository->git_dir, repository->common))
		return repository;
	FOR_EACH(other, &copy->repositories)
		if (text_equal(other->common, repository->common))
			return other;
	return repository;
}

/* A mapping holds the file open, and with it the lock. */
int copy_occupy(const struct copy *copy, struct error *error)
{
	AUTO_CLOSE int fd = openat(copy->fd, IN_USE_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || flock(fd, LOCK_EX) < 0 ||
	    mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) == MAP_FAILED)
		return fail_errno(error, "cannot lock %s/" IN_USE_FILE, copy->folder);
	return 0;
}

bool copy_is_occupied(const struct copy *copy)
{
	AUTO_CLOSE int fd = openat(copy->fd, IN_USE_FILE, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

int copy_make_work(const struct copy *copy, char **ret, struct error *error)
{
	copy_clear_work(copy);
	if (mkdirat(copy->fd, WORK_DIR, 0700) < 0)
		return fail_errno(error, "cannot make %s/" WORK_DIR, copy->folder);
	*ret = path_join(copy->folder, WORK_DIR);
	return 0;
}

void copy_clear_work(const struct copy *copy)
{
	AUTO_FREE char *work = path_join(copy->folder, WORK_DIR);

	scratch_remove(work);
}
