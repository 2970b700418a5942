/*
 * Files are hard-linked, which costs no room, and a built-in rule keeps the sandbox from changing
 * them in place. Those that a tool does change in place are copied.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/state/state.h"
#include "policy/resolve/state.h"

#define MOST_DEPTH 64
#define MOST_COPIED_BYTES (1LL << 30)
/* File times come from a coarse clock. */
#define CLOCK_SLACK_SECONDS 2

struct seeding {
	struct rule_stack rules;
	const struct shared_cache *cache;
	time_t since; /* folders that have not changed since then hold nothing new */
	bool judges_each;
	off_t copied_bytes;
	int failure;
};

/* A folder of the private cache, made only once something goes into it. */
struct destination {
	struct destination *parent;
	const char *name;
	int fd;
};

static int destination_open(struct destination *to)
{
	if (to->fd < 0)
		to->fd = state_open_folder(destination_open(to->parent), to->name);
	return to->fd;
}

static int copy_file(struct seeding *seeding, int from, const char *name, const struct stat *status,
		     int to, const char *new_name)
{
	struct stat present;

	if (fstatat(to, new_name, &present, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (present.st_mtim.tv_sec != status->st_mtim.tv_sec
		     ? present.st_mtim.tv_sec > status->st_mtim.tv_sec
		     : present.st_mtim.tv_nsec >= status->st_mtim.tv_nsec))
		return 0;
	seeding->copied_bytes += status->st_size;
	if (seeding->copied_bytes > MOST_COPIED_BYTES)
		return -EFBIG;
	AUTO_CLOSE int source = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	unlinkat(to, new_name, 0);
	AUTO_CLOSE int copy =
		source < 0 ? -1
			   : openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				    status->st_mode & 0777);
	ssize_t sent = copy < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(copy, source, NULL, INT_MAX);
	if (sent == 0)
		return futimens(copy, (struct timespec[]){ status->st_atim, status->st_mtim });
	const int result = -errno;
	unlinkat(to, new_name, 0);
	return result;
}

/* An empty file is most often a lock, which is opened for writing. */
static bool is_copied(const struct seeding *seeding, const char *name, const struct stat *status)
{
	FOR_EACH(pattern, &seeding->cache->copied)
		if (fnmatch(*pattern, name, 0) == 0)
			return true;
	return status->st_size == 0;
}

static int take_file(struct seeding *seeding, int from, const char *name, struct destination *into)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	const int to = destination_open(into);
	if (to < 0)
		return to;
	if (S_ISLNK(status.st_mode) && readlinkat(from, name, target, sizeof(target) - 1) > 0)
		return symlinkat(target, to, name) < 0 && errno != EEXIST ? -errno : 0;
	if (!S_ISREG(status.st_mode) || (!is_copied(seeding, name, &status) &&
					 (linkat(from, name, to, name, 0) == 0 || errno == EEXIST)))
		return 0;
	return copy_file(seeding, from, name, &status, to, name);
}

static void take_folder(struct seeding *seeding, int parent, const char *name, const char *path,
			struct destination *into, int depth)
{
	struct stat status;

	if (depth > MOST_DEPTH || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	const bool has_news = status.st_ctime >= seeding->since;
	/* Where a filesystem counts them, two links mean that it holds no folder. */
	AUTO_DIR DIR *from = has_news || status.st_nlink != 2 ? folder_open(parent, name) : NULL;

	for (const struct dirent *entry; from && !seeding->failure && (entry = tree_next(from));) {
		const bool is_folder = entry->d_type == DT_DIR;
		AUTO_FREE char *inner =
			seeding->judges_each ? path_join(path, entry->d_name) : NULL;
		struct destination beneath = { into, entry->d_name, -1 };

		if (inner && !rules_let_read(seeding->rules, inner, is_folder))
			continue;
		if (is_folder)
			take_folder(seeding, dirfd(from), entry->d_name, inner, &beneath,
				    depth + 1);
		else if (has_news)
			seeding->failure = take_file(seeding, dirfd(from), entry->d_name, into);
		close_fd(&beneath.fd);
	}
}

static void take_settings(struct seeding *seeding, int caches, const struct stat *status)
{
	const struct shared_cache *cache = seeding->cache;
	AUTO_FREE char *parent = path_parent(cache->to);
	AUTO_CLOSE int to = state_open_folder(caches, parent);

	seeding->failure =
		to < 0 ? to
		       : copy_file(seeding, AT_FDCWD, cache->from, status, to, basename(cache->to));
}

static void take_cache(struct seeding *seeding, int caches, json_t *times)
{
	const struct shared_cache *cache = seeding->cache;
	AUTO_FREE char *from = text_for_terminal(cache->from);
	AUTO_FREE char *key = xasprintf("%s %s", cache->to, from);
	struct destination top = { .fd = caches }, into = { &top, cache->to, -1 };
	const time_t now = time(NULL);
	struct stat status;

	if (lstat(cache->from, &status) < 0 ||
	    !rules_let_read(seeding->rules, cache->from, S_ISDIR(status.st_mode)))
		return;
	if (S_ISREG(status.st_mode)) {
		take_settings(seeding, caches, &status);
		return;
	}
	const time_t last = json_get_integer(times, key);
	seeding->since = last <= now && faccessat(caches, cache->to, F_OK, 0) == 0 ? last : 0;
	seeding->judges_each = rules_vary_beneath(seeding->rules, cache->from);
	take_folder(seeding, AT_FDCWD, cache->from, cache->from, &into, 0);
	close_fd(&into.fd);
	if (!seeding->failure)
		json_object_set_new(times, key, json_integer(now - CLOCK_SLACK_SECONDS));
}

void seed_caches(struct rule_stack rules, int state, json_t *record, struct strlist *notes)
{
	AUTO_CLOSE int caches = state_open_folder(state, STATE_CACHE);

	if (!json_is_object(json_object_get(record, "seeded")))
		json_object_set_new(record, "seeded", json_object());
	for (size_t i = 0; caches >= 0 && i < rules.policy->caches.count; i++) {
		struct seeding seeding = { rules, .cache = &rules.policy->caches.items[i] };

		take_cache(&seeding, caches, json_object_get(record, "seeded"));
		if (seeding.failure)
			strlist_adopt(notes,
				      xasprintf("only a part of %s is in this project's cache: %s",
						seeding.cache->from,
						seeding.failure == -EFBIG
							? "each start copies 1 GiB more"
							: strerror(-seeding.failure)));
	}
}
