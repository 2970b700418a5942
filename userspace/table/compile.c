#include "table/compile.h"

#include <errno.h>

#include "cgfence/limits.h"
#include "table/lookup.h"
#include "table/rules.h"
#include "table/spans.h"
#include "table/trie.h"
#include "util/text.h"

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
		if (number == ret->count)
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
		.flags = mount_is_opaque(mount) ? FILESYSTEM_OPAQUE : 0,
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
			      struct words *table, struct table_header *header)
{
	for (uint32_t count = 16; count * sizeof(struct table_filesystem) < LIMIT_TABLE_BYTES;
	     count *= 2) {
		AUTO_FREE struct table_filesystem *slots = xcalloc(count, sizeof(*slots));

		if (count < filesystems->count || !fill_slots(trie, filesystems, slots, count - 1))
			continue;
		header->filesystem_mask = count - 1;
		header->filesystems_at =
			words_append(table, slots, count * sizeof(*slots), WORDS_OF(*slots));
		return true;
	}
	return false;
}

static int write_paths(const struct layers *layers, const struct mounts *mounts,
		       struct words *table, struct table_header *header, struct error *error)
{
	AUTO_RULE_TREE struct rule_tree tree;
	AUTO_ROWS struct rows rows = { 0 };
	AUTO_TRIE struct trie trie = { .rows = &rows };
	struct filesystems filesystems = { 0 };

	rule_tree_build(&tree, layers);
	header->exec_need = tree.exec_need;
	translate(&tree, mounts, &filesystems);
	AUTO_FREE struct filesystem *owned = filesystems.items;
	struct place *proc = place_at(&tree.forest, tree.root, "/proc");
	struct place *sys = place_at(&tree.forest, tree.root, "/sys");
	struct place *mqueue = place_at(&tree.forest, tree.root, "/dev/mqueue");
	rows_minimise(&rows, &tree.dfa);
	if (tree.dfa.too_large)
		return fail(error, -E2BIG,
			    "the path rules are too complex to compile (the limit is %d states). "
			    "Use fewer "
			    "patterns with several wildcards, or give rules the same `except` list",
			    LIMIT_PATTERN_STATES);

	header->proc = trie_add(&trie, proc);
	header->sys = trie_add(&trie, sys);
	header->mqueue = trie_add(&trie, mqueue);
	header->abstract = trie_add(&trie, tree.abstract);
	if (!write_filesystems(&trie, &filesystems, table, header) || trie.too_large)
		return fail(error, -E2BIG,
			    "the path rules need more than %d MiB. List folders rather than the "
			    "files in them",
			    LIMIT_TABLE_BYTES >> 20);
	rows_write(&rows, table, header);
	trie_write(&trie, table, header);
	return 0;
}

int table_add_stage(struct words *table, const struct layers *layers, const struct mounts *mounts,
		    struct table_header header, struct error *error)
{
	const size_t at = table->count;

	header.audit = layers->items[0]->audit;
	words_extend(table, at + WORDS_OF(header));
	const int result = write_paths(layers, mounts, table, &header, error);
	if (result < 0)
		return result;
	if (spans_write(layers, table, &header) < 0)
		return fail(error, -E2BIG,
			    "the rules need more than %d MiB. List folders and ranges rather than "
			    "single files and ports",
			    LIMIT_TABLE_BYTES >> 20);
	words_append(table, NULL, 0, TABLE_PAGE_WORDS);
	memcpy(table->items + at, &header, sizeof(header));

	struct table_header *last = table_header(table);
	while (last->next_page)
		last = table_next_stage(table, last);
	last->next_page = (uint32_t)(at / TABLE_PAGE_WORDS);
	return 0;
}

int table_compile(const struct policy *policy, const struct mounts *mounts, struct words *ret,
		  struct error *error)
{
	AUTO_WORDS struct words table = { 0 };
	const int result = table_add_stage(&table, ONE_LAYER(policy), mounts,
					   (struct table_header){ 0 }, error);

	if (result == 0)
		SWAP(*ret, table);
	return result;
}

static int check_judgeable(const struct words *table, const struct mounts *mounts, const char *path,
			   struct error *error)
{
	const struct mount *mount = mounts_find(mounts, path);

	if (!mount || !mount_is_opaque(mount))
		return 0;
	AUTO_FREE char *inside = xasprintf("%s/any", path);
	if (!(table_lookup_path(table, mounts, inside).doubt & rights_wanted(RIGHT_WRITE)))
		return 0;
	return fail(error, -EOPNOTSUPP,
		    "%s is on %s (mounted at %s), where one file can have several names, so rules "
		    "that differ "
		    "within it cannot be enforced. Work on a local Linux filesystem such as ext4, "
		    "xfs or btrfs",
		    path, mount->type, mount->point);
}

int table_check_usable(const struct words *table, const struct policy *policy,
		       const struct mounts *mounts, struct error *error)
{
	int result = check_judgeable(table, mounts, policy->workspace, error);

	FOR_EACH(rule, &policy->paths)
		if (result == 0 && rule->kind == RULE_WRITE)
			result = check_judgeable(table, mounts, rule->pattern, error);
	return result;
}
