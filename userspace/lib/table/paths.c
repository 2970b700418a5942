#include "table/paths.h"

#include <errno.h>

#include "table/lookup.h"
#include "table/rules.h"
#include "table/write_rows.h"

/* Rules name paths as the host shows them; the kernel sees paths inside one filesystem. */
struct filesystem {
	const struct mount *first_mount;
	struct place *root;
	bool views_differ; /* it is opaque, and its mounts have different rights */
};

struct filesystems {
	struct filesystem *items;
	size_t count, capacity;
};

static bool same_view(const struct place *a, const struct place *b)
{
	return a == b || (!a->children.count && !b->children.count &&
			  memcmp(&a->at, &b->at, sizeof(a->at)) == 0);
}

static void add_mount(struct forest *forest, struct filesystem *filesystem,
		      const struct mount *mount, struct place *view)
{
	if (!mount_is_opaque(mount)) {
		filesystem->root = place_graft(forest, filesystem->root, mount->root, view);
		return;
	}
	/* NFS gives "/" as the root of every mount, so two of its mounts cannot be told apart. */
	filesystem->views_differ |=
		filesystem->first_mount != mount && !same_view(filesystem->root, view);
	filesystem->root = view;
}

static void translate(struct rule_tree *tree, const struct mounts *mounts, struct filesystems *ret)
{
	struct place *blank = place_new(&tree->forest, (struct dfa_state){ DFA_NOTHING, { 0, 0 } });
	AUTO_INTERNER struct interner devices = { 0 };

	FOR_EACH(mount, mounts) {
		if (tree->dfa.too_large)
			break;
		const uint32_t number = intern(&devices, &mount->device, sizeof(mount->device));
		if (number >= ret->count)
			ARRAY_PUSH(ret, (struct filesystem){ .first_mount = mount, .root = blank });
		add_mount(&tree->forest, &ret->items[number], mount,
			  place_at(&tree->forest, tree->root, mount->point));
	}
}

static struct table_filesystem entry_of(struct trie *trie, const struct filesystem *filesystem)
{
	const struct mount *mount = filesystem->first_mount;

	return (struct table_filesystem){
		.root = filesystem->views_differ ? (struct cursor){ .varies = RIGHT_ALL }
						 : trie_add(trie, filesystem->root),
		.device = mount->device,
		.flags = mount_is_opaque(mount) ? FILESYSTEM_OPAQUE
			 : mount_is_nfs(mount)  ? FILESYSTEM_NFS
						: 0,
		.serial = mount->serial,
	};
}

static bool fill_slots(struct trie *trie, const struct filesystems *filesystems,
		       struct table_filesystem *slots, uint32_t mask)
{
	FOR_EACH(filesystem, filesystems) {
		const uint32_t home = filesystem_hash(filesystem->first_mount->device);
		uint32_t probe = 0;

		while (probe < FILESYSTEM_PROBES && slots[(home + probe) & mask].device)
			probe++;
		if (probe == FILESYSTEM_PROBES)
			return false;
		slots[(home + probe) & mask] = entry_of(trie, filesystem);
	}
	return true;
}

static bool write_filesystems(struct trie *trie, const struct filesystems *filesystems,
			      struct u32_array *table, struct table_header *header)
{
	for (uint32_t count = 16; count * sizeof(struct table_filesystem) < LIMIT_TABLE_BYTES;
	     count *= 2) {
		AUTO_FREE struct table_filesystem *slots = xcalloc(count, sizeof(*slots));

		if (count < filesystems->count || !fill_slots(trie, filesystems, slots, count - 1))
			continue;
		header->filesystem_mask = count - 1;
		header->filesystems_at =
			u32_array_append(table, slots, count * sizeof(*slots), WORDS_OF(*slots));
		return true;
	}
	return false;
}

int paths_write(struct path_writer *writer, const struct layers *layers, size_t state_limit,
		struct table_header *header)
{
	AUTO_RULE_TREE struct rule_tree tree;
	AUTO_ROWS struct rows rows = { 0 };
	AUTO_TRIE struct trie trie = { .rows = &rows };
	struct filesystems filesystems = { 0 };

	rule_tree_build(&tree, layers, state_limit, writer->work);
	header->exec_need = tree.exec_need;
	translate(&tree, writer->mounts, &filesystems);
	AUTO_FREE struct filesystem *owned __attribute__((unused)) = filesystems.items;
	struct place *proc = place_at(&tree.forest, tree.root, "/proc");
	struct place *sys = place_at(&tree.forest, tree.root, "/sys");
	struct place *mqueue = place_at(&tree.forest, tree.root, "/dev/mqueue");
	rows_minimise(&rows, &tree.dfa, writer->rows);
	writer->work = tree.nfa.work;
	if (tree.dfa.too_large)
		return -ERANGE;

	memcpy(header->byte_class, tree.dfa.byte_class, sizeof(header->byte_class));
	if (writer->rows == ROWS_DENSE)
		rows_write_dense(&rows, writer->table, header);
	else
		rows_write_sparse(&trie, writer->table, header);
	header->proc = trie_add(&trie, proc);
	header->sys = trie_add(&trie, sys);
	header->mqueue = trie_add(&trie, mqueue);
	header->abstract = trie_add(&trie, tree.abstract);
	if (!write_filesystems(&trie, &filesystems, writer->table, header) || trie.too_large)
		return -E2BIG;
	trie_write(&trie, writer->table, header);
	return writer->table->count * sizeof(uint32_t) > LIMIT_TABLE_BYTES ? -E2BIG : 0;
}
