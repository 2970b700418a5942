#include "cgfence/broker/versions.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"

#define MOST_LISTS 4096

struct version_list {
	ARRAY(struct version) found;
	struct strmap seen;
	size_t consumed; /* of the versions of the folder above */
};

static void forget_lists(struct versions *versions, size_t kept)
{
	strmap_done(&versions->by_path);
	while (versions->lists.count > kept) {
		AUTO_FREE struct version_list *list =
			versions->lists.items[--versions->lists.count];

		free(list->found.items);
		strmap_done(&list->seen);
	}
}

static struct version_list *list_of(struct versions *versions, const char *path)
{
	void **slot = strmap_slot(&versions->by_path, path);

	if (!*slot) {
		*slot = xcalloc(1, sizeof(struct version_list));
		ARRAY_PUSH(&versions->lists, *slot);
	}
	return *slot;
}

static void add(struct version_list *list, const struct version *version)
{
	AUTO_FREE char *key = xasprintf("%o %s", version->mode, version->id);
	void **slot = strmap_slot(&list->seen, key);

	if (!*slot)
		ARRAY_PUSH(&list->found, *version);
	*slot = list;
}

/* A tree is a run of "MODE NAME", a NUL and the id in bytes. */
static struct version find_entry(const struct buffer *tree, const char *name, size_t id_bytes)
{
	struct version found = { 0 };

	for (size_t at = 0; at < tree->length;) {
		const char *entry = tree->data + at;
		const unsigned char *id = (const unsigned char *)entry + strlen(entry) + 1;

		at += strlen(entry) + 1 + id_bytes;
		const char *blank = strchr(entry, ' ');
		if (at > tree->length || !blank || !text_equal(blank + 1, name))
			continue;
		found.mode = (mode_t)strtoul(entry, NULL, 8);
		for (size_t i = 0; i < id_bytes; i++)
			snprintf(found.id + 2 * i, 3, "%02x", id[i]);
		break;
	}
	return found;
}

static void add_entry_of(struct versions *versions, const struct version *folder, const char *name,
			 struct version_list *list)
{
	AUTO_BUFFER struct buffer tree = { 0 };
	char type[OBJECT_TYPE_BYTES];

	if (!S_ISDIR(folder->mode)) {
		add(list, &(struct version){ 0 });
	} else if (objects_read(&versions->objects, folder->id, type, &tree) &&
		   text_equal(type, "tree")) {
		const struct version entry = find_entry(&tree, name, strlen(folder->id) / 2);

		add(list, &entry);
	}
}

static bool find(struct versions *versions, const char *path, size_t index, struct version *ret)
{
	struct version_list *list = list_of(versions, path);
	AUTO_FREE char *parent = path_parent(path);

	while (list->found.count <= index) {
		struct version above = { .mode = S_IFDIR };

		if (*path ? !find(versions, parent, list->consumed, &above)
			  : !commits_next_tree(&versions->commits, &versions->objects, above.id))
			return false;
		list->consumed++;
		if (*path)
			add_entry_of(versions, &above, basename(path), list);
		else
			add(list, &above);
	}
	*ret = list->found.items[index];
	return true;
}

bool version_at(struct versions *versions, const char *path, size_t index, struct version *ret)
{
	/* The first list is that of the top, which cannot be made again. */
	struct version_list *tops = list_of(versions, "");

	if (versions->lists.count > MOST_LISTS) {
		forget_lists(versions, 1);
		*strmap_slot(&versions->by_path, "") = tops;
	}
	return find(versions, path, index, ret);
}

void versions_done(struct versions *versions)
{
	forget_lists(versions, 0);
	free(versions->lists.items);
	commits_done(&versions->commits);
	objects_done(&versions->objects);
	*versions = (struct versions){ 0 };
}
