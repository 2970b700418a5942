#include "policy/resolve/link_search.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "rules/pattern.h"

/* Enough for a home's settings or a dotfiles repository, and a few milliseconds in any tree. */
#define MOST_FOLDERS 256
#define MOST_ENTRIES_EACH 512
#define MOST_LINKS 512

struct search {
	const char *pattern;
	struct strlist folders;
	struct strlist *links;
};

static bool is_skipped(const char *name)
{
	return text_equal(name, ".") || text_equal(name, "..") || text_equal(name, ".git") ||
	       text_equal(name, ".cache") || text_equal(name, "node_modules");
}

static unsigned char type_of(DIR *dir, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN ||
	    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return entry->d_type;
	return IFTODT(status.st_mode);
}

static void search_folder(struct search *search, const char *folder)
{
	AUTO_DIR DIR *dir = folder_open(AT_FDCWD, folder);
	const struct dirent *entry;

	for (size_t seen = 0; dir && seen < MOST_ENTRIES_EACH && (entry = readdir(dir)); seen++) {
		const unsigned char type = type_of(dir, entry);

		if ((type != DT_DIR && type != DT_LNK) || is_skipped(entry->d_name))
			continue;
		AUTO_FREE char *path =
			xasprintf("%s/%s", text_equal(folder, "/") ? "" : folder, entry->d_name);
		const bool is_covered = pattern_covers(search->pattern, path);
		if (type == DT_LNK && is_covered && search->links->count < MOST_LINKS)
			strlist_adopt(search->links, TAKE(path));
		else if (type == DT_DIR && (is_covered || pattern_passes(search->pattern, path)))
			strlist_adopt(&search->folders, TAKE(path));
	}
}

void link_search(const char *pattern, struct strlist *ret)
{
	struct search search = { .pattern = pattern, .links = ret };
	const char *rest;

	strlist_adopt(&search.folders, pattern_split(pattern, &rest));
	for (size_t i = 0; i < search.folders.count && i < MOST_FOLDERS; i++)
		search_folder(&search, search.folders.items[i]);
	strlist_done(&search.folders);
}
