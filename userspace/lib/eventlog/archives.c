#include "eventlog/archives.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define NAME_FORMAT "events-%012lld.jsonl%s"
#define DRAFT_NAME "compressing.tmp"

char *archive_path(const char *folder, json_int_t first, bool compressed)
{
	return xasprintf("%s/" NAME_FORMAT, folder, first, compressed ? ".gz" : "");
}

static bool parse_name(const char *name, struct archive *ret)
{
	ret->first = strtoll(text_after(name, "events-") ?: "", NULL, 10);
	ret->compressed = text_equal(strrchr(name, '.'), ".gz");
	AUTO_FREE char *expected = xasprintf(NAME_FORMAT, ret->first, ret->compressed ? ".gz" : "");
	return ret->first > 0 && ret->first < INT64_MAX / 2 && text_equal(name, expected);
}

static int compare(const void *left, const void *right)
{
	const struct archive *a = left, *b = right;

	return (a->first > b->first) - (a->first < b->first) ?: a->compressed - b->compressed;
}

static void merge_twins(struct archives *archives)
{
	size_t kept = 0;

	FOR_EACH(archive, archives)
		if (kept && archives->items[kept - 1].first == archive->first)
			archives->items[kept - 1].size += archive->size;
		else
			archives->items[kept++] = *archive;
	archives->count = kept;
}

int archives_list(const char *folder, struct archives *ret)
{
	AUTO_DIR DIR *listing = opendir(folder);

	if (!listing)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct archive archive;
		struct stat status;

		if (!parse_name(entry->d_name, &archive) ||
		    fstatat(dirfd(listing), entry->d_name, &status, 0) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		archive.size = status.st_size;
		archive.modified = status.st_mtime;
		ARRAY_PUSH(ret, archive);
	}
	if (ret->count)
		qsort(ret->items, ret->count, sizeof(*ret->items), compare);
	merge_twins(ret);
	return 0;
}

void archives_done(struct archives *archives)
{
	free(archives->items);
	*archives = (struct archives){ 0 };
}

void archives_prune(const char *folder, off_t room)
{
	AUTO_ARCHIVES struct archives archives = { 0 };

	archives_list(folder, &archives);
	FOR_EACH(archive, &archives)
		room -= archive->size;
	for (size_t i = 0; room < 0 && i + 1 < archives.count; i++) {
		AUTO_FREE char *plain = archive_path(folder, archives.items[i].first, false);
		AUTO_FREE char *compressed = archive_path(folder, archives.items[i].first, true);

		unlink(plain);
		unlink(compressed);
		room += archives.items[i].size;
	}
}

static char *draft_path(const char *folder)
{
	return xasprintf("%s/" DRAFT_NAME, folder);
}

int compression_begin(const char *folder, struct compression *ret)
{
	AUTO_ARCHIVES struct archives archives = { 0 };
	AUTO_FREE char *draft_name = draft_path(folder);

	unlink(draft_name);
	archives_list(folder, &archives);
	FOR_EACH(archive, &archives) {
		if (archive->compressed)
			continue;
		AUTO_FREE char *plain_name = archive_path(folder, archive->first, false);
		AUTO_CLOSE int plain = open(plain_name, O_RDONLY | O_CLOEXEC);
		const int draft =
			plain < 0 ? -1
				  : open(draft_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (draft < 0)
			return -errno;
		*ret = (struct compression){ archive->first, TAKE_FD(plain), draft };
		return 0;
	}
	return -ENOENT;
}

static int replace_plain(const char *folder, const struct compression *compression)
{
	AUTO_FREE char *draft = draft_path(folder);
	AUTO_FREE char *plain = archive_path(folder, compression->first, false);
	AUTO_FREE char *compressed = archive_path(folder, compression->first, true);
	struct stat status;

	/* One that was pruned meanwhile must not come back. */
	if (stat(plain, &status) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (futimens(compression->draft, (struct timespec[]){ status.st_atim, status.st_mtim }) <
		    0 ||
	    rename(draft, compressed) < 0 || unlink(plain) < 0)
		return -errno;
	return 0;
}

int compression_end(const char *folder, struct compression *compression, int outcome)
{
	AUTO_FREE char *draft = draft_path(folder);
	const int result = outcome ?: replace_plain(folder, compression);

	unlink(draft);
	close_fd(&compression->plain);
	close_fd(&compression->draft);
	return result;
}
