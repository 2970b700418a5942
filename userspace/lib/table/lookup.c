#include "table/lookup.h"

#include "base/text.h"

struct table table_open(const struct u32_array *words)
{
	return (struct table){ words, (const struct table_header *)words->items };
}

static void stop_here(struct lookup *lookup, enum cause cause)
{
	lookup->unknown = lookup->cursor.varies;
	lookup->cause = cause;
	lookup->cursor.varies = 0;
}

static struct lookup look_up(const struct table table, const struct mounts *mounts,
			     const char *path)
{
	const struct mount *mount = mounts_find(mounts, path);
	const struct table_filesystem *filesystem =
		mount ? find_filesystem(&table, mount->device) : NULL;

	if (!filesystem)
		return (struct lookup){ .unknown = RIGHT_ALL, .cause = CAUSE_UNKNOWN_FILESYSTEM };
	AUTO_FREE char *inner = mount_inner_path(mount, path);
	struct lookup lookup = { .cursor = filesystem->root };
	const char *name = inner + 1;

	for (unsigned int depth = 0; *name; depth++) {
		const size_t length = strcspn(name, "/");

		if (lookup.cursor.varies && ((filesystem->flags & FILESYSTEM_OPAQUE) ||
					     ((filesystem->flags & FILESYSTEM_NFS) &&
					      text_after(name, NFS_REMOVED_PREFIX))))
			stop_here(&lookup, CAUSE_OPAQUE_NAMES);
		if (lookup.cursor.varies && depth >= LIMIT_PATH_DEPTH)
			stop_here(&lookup, CAUSE_TOO_DEEP);
		if (!lookup.cursor.varies) {
			lookup.cursor.as_file = lookup.cursor.as_folder;
			break;
		}
		if ((lookup.cursor.as_folder & RIGHT_SHARED) &&
		    strlen(name + length) < strlen(path))
			lookup.shared_entry = strlen(path) - strlen(name + length);
		if (match_name(&table, &lookup.cursor, name, (uint32_t)length) < 0)
			return (struct lookup){ .unknown = RIGHT_ALL, .cause = CAUSE_TOO_DEEP };
		name += length + (name[length] == '/');
	}
	return lookup;
}

struct lookup table_lookup_path(const struct u32_array *words, const struct mounts *mounts,
				const char *path)
{
	const struct table stage = table_open(words);
	struct lookup lookup = look_up(stage, mounts, path);
	struct overflow_sum sum = { 0 };

	while (sum.count < stage.header->overflow_count) {
		const uint32_t *page =
			words->items +
			(size_t)stage.header->overflow_pages[sum.count] * TABLE_PAGE_WORDS;
		const struct lookup overflow = look_up(
			(struct table){ words, (const struct table_header *)page }, mounts, path);

		overflow_sum_add(&sum, &overflow.cursor, overflow.unknown);
		if (!lookup.unknown && sum.unknown)
			lookup.cause = overflow.cause;
	}
	overflow_sum_apply(&sum, &lookup.cursor);
	lookup.unknown |= sum.unknown;
	return lookup;
}

bool table_lookup_entry(const struct u32_array *words, const struct lookup *folder,
			const char *name, struct lookup *ret)
{
	const struct table table = table_open(words);

	if (table.header->overflow_count || folder->unknown ||
	    (folder->cursor.as_folder & RIGHT_SHARED))
		return false;
	*ret = *folder;
	if (ret->cursor.varies)
		return match_name(&table, &ret->cursor, name, (uint32_t)strlen(name)) == 0;
	ret->cursor.as_file = ret->cursor.as_folder;
	return true;
}

bool table_allows_abstract(const struct u32_array *words, const char *name)
{
	const struct table table = table_open(words);
	struct cursor cursor = table.header->abstract;

	return match_name(&table, &cursor, name, (uint32_t)strlen(name)) == 0 &&
	       rights_verdict(cursor.as_file, RIGHT_SOCKET) == 0;
}
